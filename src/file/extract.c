#include "src/file/extract.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "config.h"
#include "events/perf_data/header.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/profile/archive/archive.h"

/* An anonymous file that receives extracted data, up to a limit. */
struct sink {
	int fd;
	uint64_t bytes_left;
	const char *folder; /* NULL for memory */
};

static bool sink_open(struct sink *sink, bool is_on_disk, struct error *error)
{
	struct statvfs space;

	*sink = (struct sink){ .bytes_left = MAX_EXTRACTED_BYTES };
	if (!is_on_disk)
		return (sink->fd = memfd_create("input", MFD_CLOEXEC)) >= 0 || FAIL(error, ERROR_SYSTEM, "%m");
	sink->folder = file_temporary_folder();

	AUTO_FREE char *path = easprintf("%s/ptop-XXXXXX", sink->folder);
	sink->fd = mkostemp(path, O_CLOEXEC);
	if (sink->fd < 0 || unlink(path) || fstatvfs(sink->fd, &space))
		return FAIL(error, ERROR_SYSTEM, "cannot unpack it in %s: %m. TMPDIR names another folder",
		            sink->folder);
	sink->bytes_left = (uint64_t)space.f_bavail * space.f_frsize / 2;
	return true;
}

static bool sink_write(struct sink *sink, const uint8_t *bytes, size_t size, struct error *error)
{
	if (size > sink->bytes_left && sink->folder)
		return FAIL(error, ERROR_SYSTEM,
		            "unpacked, it would take over half of the free space in %s. TMPDIR names another folder",
		            sink->folder);
	if (size > sink->bytes_left)
		return FAIL(error, ERROR_SYSTEM, "it is too large: the limit is 1 GiB unpacked");
	sink->bytes_left -= size;
	for (ssize_t written; size; bytes += written, size -= (size_t)written)
		if ((written = write(sink->fd, bytes, size)) < 0)
			return FAIL(error, ERROR_SYSTEM, "cannot unpack it: %m");
	return true;
}

/* Reads `size` bytes, unless the input ends first. Returns the number of bytes, or -1 on failure. */
static ssize_t read_fully(int fd, uint8_t *bytes, size_t size)
{
	size_t done = 0;

	for (ssize_t length = 1; length && done < size; done += (size_t)length)
		if ((length = read(fd, bytes + done, size - done)) < 0)
			return -1;
	return (ssize_t)done;
}

int extract_copy(int fd, struct error *error)
{
	AUTO_FREE uint8_t *bytes = emalloc(FILE_TYPE_HEAD_BYTES);
	struct sink sink;
	bool ok = sink_open(&sink, false, error);

	for (bool is_head = true; ok; is_head = false) {
		const ssize_t length = read_fully(fd, bytes, FILE_TYPE_HEAD_BYTES);

		ok = length >= 0 ? sink_write(&sink, bytes, (size_t)length, error) : FAIL(error, ERROR_SYSTEM, "%m");
		if (length != FILE_TYPE_HEAD_BYTES || (is_head && !file_type_may_hold_profile(bytes)))
			break;
	}
	if (!ok || lseek(sink.fd, 0, SEEK_SET))
		close_fd(&sink.fd);
	return sink.fd;
}

void extracted_deinit(struct extracted *found)
{
	vector_for_each(part, &found->parts)
		close_fd(part);
	vector_deinit(&found->parts);
	close_fd(&found->fd);
}

#define NEEDS_LIBARCHIVE(why) "it is not a profile, or is damaged. If it is packed, unpack it: " why

static void identify_without_libarchive(int fd, struct extracted *found, const char *if_unknown)
{
	AUTO_FREE uint8_t *head = emalloc(FILE_TYPE_HEAD_BYTES);
	const ssize_t length = pread(fd, head, FILE_TYPE_HEAD_BYTES, 0);

	found->type = file_type_identify(head, (size_t)MAX(length, 0));
	found->is_plain = true;
	if (found->type.kind == FILE_TYPE_UNKNOWN &&
	    *head != 0x1f) /* for gzip, the pprof reader's error is more exact */
		found->type.refusal = if_unknown;
}

#ifdef HAVE_LIBARCHIVE
#include <archive.h>
#include <archive_entry.h>

enum {
	MAX_NESTING = 2, /* of archives */
	MAX_MEMBERS = 10000,
	MTIME_PRECISION = 2 /* seconds, in a zip */
};

#define FUNCTIONS(X)                                                                                                   \
	X(read_new);                                                                                                   \
	X(read_free);                                                                                                  \
	X(read_open);                                                                                                  \
	X(read_open_fd);                                                                                               \
	X(read_next_header);                                                                                           \
	X(read_data);                                                                                                  \
	X(error_string);                                                                                               \
	X(read_support_filter_gzip);                                                                                   \
	X(read_support_filter_xz);                                                                                     \
	X(read_support_filter_zstd);                                                                                   \
	X(read_support_filter_bzip2);                                                                                  \
	X(read_support_format_tar);                                                                                    \
	X(read_support_format_zip);                                                                                    \
	X(read_support_format_raw);                                                                                    \
	X(read_support_format_empty);                                                                                  \
	X(format);                                                                                                     \
	X(filter_code);                                                                                                \
	X(filter_count);                                                                                               \
	X(entry_pathname);                                                                                             \
	X(entry_filetype);                                                                                             \
	X(entry_mtime)

struct extraction {
#define X(name) __typeof__(archive_##name) *name
	FUNCTIONS(X);
#undef X
	struct extracted *found;
	struct error *error;
	struct timespec written; /* the input file's modification time */
	uint32_t members;
	char other_profile[sizeof(
		(struct extracted){ 0 }.name)]; /* the name of a second member of the best type so far, or empty */
};

/*
 * One libarchive reader. An inner level reads one member of the outer level's archive, which may itself be compressed
 * or an archive.
 */
struct level {
	struct extraction *extraction;
	const struct level *outer; /* NULL for the reader of the input file itself */
	struct archive *reader;
	const char *name;
	time_t written;
	uint32_t nesting;
	uint8_t block[FILE_TYPE_HEAD_BYTES];
};

/* libarchive is loaded only when needed, because it pulls in a dozen other libraries. */
static bool load_libarchive(struct extraction *extraction)
{
	void *const library = dlopen("libarchive.so.13", RTLD_NOW | RTLD_NODELETE);
	bool ok = library;

#define X(name) ok = ok && (extraction->name = (__typeof__(extraction->name))dlsym(library, "archive_" #name))
	FUNCTIONS(X);
#undef X
	return ok;
}

static struct level *level_create(struct extraction *extraction, const struct level *outer, const char *name,
                                  time_t written)
{
	const uint32_t nesting = outer ? outer->nesting + 1 : 0;
	struct level *const level = emalloc(sizeof(*level));
	struct archive *const reader = or_out_of_memory(extraction->read_new());

	*level = (struct level){ extraction, outer, reader, name, written, nesting, { 0 } };
	extraction->read_support_filter_gzip(reader);
	extraction->read_support_filter_xz(reader);
	extraction->read_support_filter_zstd(reader);
	extraction->read_support_filter_bzip2(reader);
	if (nesting < MAX_NESTING) {
		extraction->read_support_format_tar(reader);
		extraction->read_support_format_zip(reader);
	}
	extraction->read_support_format_raw(reader);
	extraction->read_support_format_empty(reader);
	return level;
}

static bool fail(const struct level *level)
{
	const char *const why = level->extraction->error_string(level->reader);

	if (!why && level->outer)
		return fail(level->outer);
	return FAIL(level->extraction->error, ERROR_SYSTEM, "it is cut short, damaged or encrypted%s%s",
	            why ? ": " : "", why ? why : "");
}

/* Fills level->block, unless the member ends first. Returns the number of bytes, or -1 on failure. */
static ssize_t read_block(struct level *level)
{
	size_t size = 0;

	for (ssize_t length = 1; length && size < sizeof(level->block); size += (size_t)length)
		if ((length = level->extraction->read_data(level->reader, level->block + size,
		                                           sizeof(level->block) - size)) < 0)
			return -1;
	return (ssize_t)size;
}

static la_ssize_t read_member(__attribute__((unused)) struct archive *inner, void *outer, const void **bytes)
{
	*bytes = ((struct level *)outer)->block;
	return read_block(outer);
}

/*
 * Copies a member to a new file, starting with the `length` bytes in level->block. The copy keeps the modification
 * time, which for a perf.data tells which programs were built after the recording.
 */
static bool extract_member(struct level *level, ssize_t length, bool is_perf_data, int *fd)
{
	struct extraction *const extraction = level->extraction;
	const bool has_own_time = level->written > 0 && level->written < extraction->written.tv_sec - MTIME_PRECISION;
	const struct timespec written =
		has_own_time ? (struct timespec){ level->written + MTIME_PRECISION, 0 } : extraction->written;
	struct sink sink;
	bool ok = sink_open(&sink, is_perf_data, extraction->error);

	*fd = sink.fd;
	for (; ok && length; length = read_block(level))
		ok = length > 0 ? sink_write(&sink, level->block, (size_t)length, extraction->error) : fail(level);
	futimens(sink.fd, (struct timespec[]){ written, written });
	lseek(sink.fd, 0, SEEK_SET);
	return ok;
}

/*
 * Whether this is a data.N file of perf record --threads. Such a file has only records, so only its name identifies it.
 */
static bool is_perf_data_part(const char *path)
{
	const char *const name = basename(path);
	uint64_t number;

	return text_starts_with(name, "data.") && text_to_number(name + strlen("data."), &number);
}

/* Identifies the data that a level reads, and extracts it if it is the best profile so far or a part of a perf.data. */
static bool examine_member(struct level *level)
{
	struct extraction *const extraction = level->extraction;
	struct extracted *const found = extraction->found;
	const ssize_t length = read_block(level);

	if (length < 0)
		return fail(level);
	if (is_perf_data_part(level->name) && !perf_header_matches(level->block, (size_t)length)) {
		vector_push(&found->parts, -1);
		return extract_member(level, length, true, &found->parts.items[found->parts.count - 1]);
	}

	const struct file_identification type = file_type_identify(level->block, (size_t)length);
	const bool is_readable = type.kind >= FILE_TYPE_FOLDED;
	const int filters = extraction->filter_count(level->reader) - 1;

	if (is_readable && type.kind == found->type.kind)
		text_copy(extraction->other_profile, sizeof(extraction->other_profile), level->name);
	if (level->nesting && (type.kind <= found->type.kind || type.kind < FILE_TYPE_FOREIGN))
		return true;
	close_fd(&found->fd);
	found->type = type;
	text_copy(found->name, sizeof(found->name), level->name);
	*extraction->other_profile = '\0';

	/*
	 * A gzipped pprof file is left to the pprof reader, because zlib verifies the checksum and libarchive does not.
	 */
	found->is_plain = !level->nesting &&
	                  (!filters || (filters == 1 && type.kind != FILE_TYPE_FOLDED && type.kind != FILE_TYPE_PERF &&
	                                extraction->filter_code(level->reader, 0) == ARCHIVE_FILTER_GZIP));
	return found->is_plain || !is_readable ||
	       extract_member(level, length, type.kind == FILE_TYPE_PERF, &found->fd);
}

/* Examines every member below a level, and frees the level. `status` is the result of opening the level's reader. */
static bool search(struct level *level, int status)
{
	struct extraction *const extraction = level->extraction;
	struct archive_entry *entry;
	bool ok = true;

	while (ok && status >= ARCHIVE_WARN &&
	       (status = extraction->read_next_header(level->reader, &entry)) != ARCHIVE_EOF &&
	       status >= ARCHIVE_WARN) {
		const char *const name = extraction->entry_pathname(entry);

		if (extraction->format(level->reader) == ARCHIVE_FORMAT_RAW) {
			ok = examine_member(level);
			break;
		}
		if (++extraction->members > MAX_MEMBERS) {
			ok = FAIL(extraction->error, ERROR_SYSTEM, "it holds more than the limit of %d files",
			          MAX_MEMBERS);
		} else if (extraction->entry_filetype(entry) == AE_IFREG) {
			struct level *const inner =
				level_create(extraction, level, name ? name : "?", extraction->entry_mtime(entry));

			ok = search(inner, extraction->read_open(inner->reader, level, NULL, read_member, NULL));
		}
	}
	ok = ok && (status >= ARCHIVE_WARN || fail(level));
	if (!level->nesting && extraction->format(level->reader) == ARCHIVE_FORMAT_EMPTY)
		extraction->found->type = file_type_identify(level->block, 0);
	extraction->read_free(level->reader);
	free(level);
	return ok;
}

bool extract_profile(int fd, struct extracted *found, struct error *error)
{
	struct extraction extraction = { .found = found, .error = error };
	struct stat status;

	*found = (struct extracted){ .fd = -1 };
	if (fstat(fd, &status) || lseek(fd, 0, SEEK_SET))
		return FAIL(error, ERROR_SYSTEM, "%m");
	if (!load_libarchive(&extraction)) {
		identify_without_libarchive(fd, found, NEEDS_LIBARCHIVE("libarchive (libarchive13) is not installed"));
		return true;
	}
	extraction.written = status.st_mtim;

	struct level *const level = level_create(&extraction, NULL, "", 0);
	bool ok = search(level, extraction.read_open_fd(level->reader, fd, FILE_TYPE_HEAD_BYTES));

	if (ok && *extraction.other_profile)
		ok = FAIL(error, ERROR_SYSTEM,
		          "it holds more than one profile, such as %s and %s. Unpack it, and name one", found->name,
		          extraction.other_profile);
	if (ok && extraction.members && found->type.kind == FILE_TYPE_UNKNOWN)
		ok = FAIL(error, ERROR_SYSTEM, "it is an archive with no profile or recording in it");
	return ok;
}
#else
bool extract_profile(int fd, struct extracted *found, __attribute__((unused)) struct error *error)
{
	*found = (struct extracted){ .fd = -1 };
	identify_without_libarchive(fd, found, NEEDS_LIBARCHIVE("this ptop was built without libarchive"));
	return true;
}
#endif
