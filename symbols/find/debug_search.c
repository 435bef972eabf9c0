#include "symbols/find/debug_search.h"

#include <libgen.h>

#include "src/base/text.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* The file must have the build id or, without one, the debug link's checksum. */
struct wanted_debug_file {
	struct build_id id;
	uint32_t checksum;
	enum elf_feature feature;
};

/*
 * A transient error, such as EMFILE, ends the search and stays in errno. A file that makes its parser fail is passed
 * over, as anybody may have put it there.
 */
static struct held_file *try_debug_file(const struct located_file *from, const char *path,
                                        const struct wanted_debug_file *wanted)
{
	if (dso_error_is_transient(dso_error_of_errno(errno, DSO_ERROR_NONE)))
		return NULL;

	AUTO_HELD struct held_file *file = locate_open_path(from, path);
	const struct elf_summary summary = parse_summary(file);
	const bool matches = summary.features & wanted->feature &&
	                     (wanted->id.size ? memcmp(&wanted->id, &summary.build_id, sizeof(wanted->id)) == 0
	                                      : parse_has_checksum(file, wanted->checksum));

	return matches ? held_file_take(&file) : NULL;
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

static struct held_file *try_debug_paths(string_vector *paths, const struct wanted_debug_file *wanted,
                                         const struct debug_search *search)
{
	const struct located_file own = { 0 };
	struct located_file in_our_root = { .access = search->file->access };
	struct held_file *file = NULL;

	in_our_root.access.is_confined = false;
	errno = 0;

	/*
	 * --symfs and the system's debug folder are trusted, but the target chooses the path below them, so it must not
	 * lead out.
	 */
	vector_for_each(candidate, paths) {
		AUTO_FREE char *copy = easprintf("%s/%s", search->symfs, *candidate);
		const bool stays_below = !strstr(copy + strlen(search->symfs), "/../");

		if (!file && *search->symfs && stays_below)
			file = try_debug_file(&own, copy, wanted);
		if (!file)
			file = try_debug_file(search->file, *candidate, wanted);
		if (!file && search->file->is_in_our_root)
			file = try_debug_file(&in_our_root, *candidate, wanted);
		if (!file && stays_below && text_starts_with(*candidate, DEBUG_DIRECTORY "/"))
			file = try_debug_file(&own, *candidate, wanted);
	}
	string_vector_deinit(paths);
	return file;
}

struct held_file *locate_debug_file(const struct elf_summary *summary, enum elf_feature feature,
                                    const struct debug_search *search)
{
	const struct build_id id = summary->build_id;
	string_vector paths = { 0 };

	list_debug_paths(&id, *summary->link ? summary->link : NULL, search->path, &paths);
	if (*search->symfs && id.size) {
		vector_push(&paths, estrdup(paths.items[0] + strlen(DEBUG_DIRECTORY)));
		vector_push(&paths, estrdup(search->path));
		vector_push(&paths, easprintf("/%s", strrchr(search->path, '/') ? strrchr(search->path, '/') + 1
		                                                                : search->path));
	}
	return try_debug_paths(&paths, &(struct wanted_debug_file){ id, summary->link_checksum, feature }, search);
}

struct held_file *locate_by_build_id(const struct build_id *id, const char *link, const struct debug_search *search)
{
	AUTO_FREE char *copy = estrdup(search->path);
	string_vector paths = { 0 };

	if (!id->size)
		return NULL;
	list_debug_paths(id, NULL, search->path, &paths);
	vector_push(&paths, *link == '/' ? estrdup(link) : easprintf("%s/%s", dirname(copy), link));
	return try_debug_paths(&paths, &(struct wanted_debug_file){ *id, 0, ELF_IS_ELF }, search);
}
