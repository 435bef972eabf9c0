#include "events/perf_data/data_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "src/base/clock.h"
#include "src/base/cpus.h"
#include "src/base/file.h"

#define MAX_KALLSYMS_BYTES (128 * MIB)

static bool add_file(struct data_files *files, int fd, uint64_t size)
{
	struct stat status;

	if (fd < 0)
		return false;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		files->size += MIN((uint64_t)status.st_size, size);
	vector_push(&files->all, (struct data_file){ .stream = perf_stream_create(fd, size) });
	return true;
}

/* perf record --kcore copies the kernel's symbols beside its code. */
static void read_kallsyms(struct perf_header *header, int folder_fd)
{
	AUTO_CLOSE int fd = openat(folder_fd, "kcore_dir/kallsyms", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	AUTO_FREE char *text =
		fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= (off_t)MAX_KALLSYMS_BYTES
			? file_read_fd(fd)
			: NULL;

	if (text)
		vector_append(&header->kallsyms, text, strlen(text));
}

bool data_files_open(struct data_files *files, struct perf_header *header, int given_fd, const id_vector *parts,
                     struct error *error)
{
	struct stat status;
	const bool is_folder = fstat(given_fd, &status) == 0 && S_ISDIR(status.st_mode);
	AUTO_CLOSE int folder_fd = is_folder ? given_fd : -1;
	AUTO_CLOSE int fd = is_folder ? openat(folder_fd, "data", O_RDONLY | O_NONBLOCK | O_CLOEXEC) : given_fd;

	if (fd < 0)
		return FAIL(error, ERROR_SYSTEM, "it is a directory, and not one that perf record has written");
	files->written_ns = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? timespec_ns(status.st_mtim)
	                                                                       : clock_read_ns(CLOCK_REALTIME);
	if (!perf_header_read(header, &fd, error))
		return false;
	if (header->sections.is_directory && !is_folder && !parts->count)
		return FAIL(error, ERROR_SYSTEM, "it is a part of a recording. Name the directory that it is in");
	if (is_folder)
		read_kallsyms(header, folder_fd);
	add_file(files, take_fd(&fd), header->data_size);
	for (size_t i = 0; header->sections.is_directory && i < parts->count; i++)
		if (!add_file(files, fcntl(parts->items[i], F_DUPFD_CLOEXEC, 0), SIZE_UNKNOWN))
			return FAIL(error, ERROR_SYSTEM, "%m");
	for (bool has_more = is_folder; has_more && files->all.count <= MAX_CPUS;) {
		AUTO_FREE char *name = easprintf("data.%zu", files->all.count - 1);

		has_more = add_file(files, openat(folder_fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC), SIZE_UNKNOWN);
		if (!has_more && errno != ENOENT)
			return FAIL(error, ERROR_SYSTEM, "%s: %m", name);
	}
	return true;
}

void data_files_deinit(struct data_files *files)
{
	vector_for_each(file, &files->all)
		perf_stream_destroy(file->stream);
	vector_deinit(&files->all);
}

struct data_file *data_files_choose(const struct data_files *files)
{
	struct data_file *chosen = NULL;

	vector_for_each(file, &files->all)
		if (!perf_stream_end(file->stream) && (!chosen || file->time_ns < chosen->time_ns))
			chosen = file;
	return chosen;
}

void data_files_advance(struct data_files *files, struct data_file *file, uint64_t time_ns)
{
	file->time_ns = file == files->all.items ? 0 : time_ns;
}

uint64_t data_files_offset(const struct data_files *files)
{
	uint64_t done = 0;

	vector_for_each(file, &files->all)
		done += perf_stream_offset(file->stream);
	return done;
}

char *data_files_explain_end(const struct data_files *files)
{
	vector_for_each(file, &files->all) {
		const enum stream_end end = perf_stream_end(file->stream);

		if (end == STREAM_DAMAGED)
			return easprintf("is damaged after %" PRIu64 " bytes of records",
			                 perf_stream_offset(file->stream));
		if (end == STREAM_UNREADABLE)
			return easprintf("cannot be read to its end (%s)", strerror(file->code));
		if (end == STREAM_NEEDS_ZSTD)
			return estrdup("is compressed in part, and this ptop was built without libzstd");
		if (end == STREAM_TRUNCATED)
			return estrdup("is cut short");
	}
	return NULL;
}
