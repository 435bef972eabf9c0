#include "symbols/find/debug_search.h"

#include <elfutils/libdwelf.h>
#include <libgen.h>
#include <zlib.h>

#include "src/base/text.h"
#include "symbols/elf/elf_file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_CHECKSUMMED_BYTES (4096 * (uint64_t)MIB)

static bool has_checksum(int fd, uint64_t size, uint32_t wanted)
{
	uint8_t block[64 * KIB];
	uLong checksum = crc32(0, NULL, 0);
	ssize_t length;

	for (off_t offset = 0; size <= MAX_CHECKSUMMED_BYTES && (uint64_t)offset < size; offset += length) {
		length = pread(fd, block, sizeof(block), offset);
		if (length <= 0)
			return false;
		checksum = crc32(checksum, block, (uInt)length);
	}
	return checksum == wanted;
}

/*
 * The file must have the build id or, without one, the debug link's checksum. A transient error, such as EMFILE, ends
 * the search and stays in errno.
 */
static int try_debug_file(const struct access *access, int root_fd, const char *path, const struct build_id *id,
                          uint32_t checksum, const struct debug_search *search)
{
	if (dso_error_of_errno(errno, DSO_ERROR_NONE))
		return -1;

	struct stat status;
	AUTO_CLOSE int fd = access_open(access, root_fd, path, &status);
	AUTO_ELF Elf *elf = fd < 0 ? NULL : elf_file_open(fd);

	if (!elf || !search->is_useful(elf))
		return -1;

	const struct build_id its_id = elf_file_build_id(elf);
	const bool matches =
		id->size ? memcmp(id, &its_id, sizeof(*id)) == 0 : has_checksum(fd, (uint64_t)status.st_size, checksum);
	return matches ? take_fd(&fd) : -1;
}

static void list_debug_paths(const struct build_id *id, const char *link, const char *path, string_vector *paths)
{
	AUTO_FREE char *copy = estrdup(path);
	const char *const directory = dirname(copy);
	AUTO_FREE char *id_path = locate_build_id_path(id);

	if (id->size)
		vector_push(paths, easprintf(DEBUG_DIRECTORY "/%s.debug", id_path));
	if (link && !strchr(link, '/') && *directory == '/') {
		vector_push(paths, easprintf("%s/%s", directory, link));
		vector_push(paths, easprintf("%s/.debug/%s", directory, link));
		vector_push(paths, easprintf(DEBUG_DIRECTORY "%s/%s", directory, link));
	}
}

static int try_debug_paths(string_vector *paths, const struct build_id *id, uint32_t checksum,
                           const struct debug_search *search)
{
	const struct access own = { 0 }, *const theirs = &search->file->access;
	int fd = -1;

	errno = 0;

	/*
	 * --symfs and the system's debug folder are trusted, but the target chooses the path below them, so it must not
	 * lead out.
	 */
	vector_for_each(candidate, paths) {
		AUTO_FREE char *copy = easprintf("%s/%s", search->symfs, *candidate);
		const bool stays_below = !strstr(copy + strlen(search->symfs), "/../");

		if (fd < 0 && *search->symfs && stays_below)
			fd = try_debug_file(&own, OUR_ROOT, copy, id, checksum, search);
		if (fd < 0)
			fd = try_debug_file(theirs, search->file->root_fd, *candidate, id, checksum, search);
		if (fd < 0 && search->file->is_in_our_root)
			fd = try_debug_file(theirs, OUR_ROOT, *candidate, id, checksum, search);
		if (fd < 0 && stays_below && text_starts_with(*candidate, DEBUG_DIRECTORY "/"))
			fd = try_debug_file(&own, OUR_ROOT, *candidate, id, checksum, search);
	}
	string_vector_deinit(paths);
	return fd;
}

int locate_debug_file(Elf *elf, const struct debug_search *search)
{
	const struct build_id id = elf_file_build_id(elf);
	GElf_Word checksum = 0;
	string_vector paths = { 0 };

	list_debug_paths(&id, dwelf_elf_gnu_debuglink(elf, &checksum), search->path, &paths);
	if (*search->symfs && id.size) {
		vector_push(&paths, estrdup(paths.items[0] + strlen(DEBUG_DIRECTORY)));
		vector_push(&paths, estrdup(search->path));
		vector_push(&paths, easprintf("/%s", strrchr(search->path, '/') ? strrchr(search->path, '/') + 1
		                                                                : search->path));
	}
	return try_debug_paths(&paths, &id, checksum, search);
}

int locate_by_build_id(const struct build_id *id, const char *link, const struct debug_search *search)
{
	AUTO_FREE char *copy = estrdup(search->path);
	string_vector paths = { 0 };

	if (!id->size)
		return -1;
	list_debug_paths(id, NULL, search->path, &paths);
	vector_push(&paths, *link == '/' ? estrdup(link) : easprintf("%s/%s", dirname(copy), link));
	return try_debug_paths(&paths, id, 0, search);
}
