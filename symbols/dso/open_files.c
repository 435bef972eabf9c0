#include "symbols/dso/open_files.h"

#include <stdbool.h>
#include <sys/resource.h>

#include "src/base/clock.h"

/* How long a file stays open after its last sample. Late samples still need the file and its root directory. */
#define GRACE_NS (250 * MILLISECOND)

#define MAX_COPY_BYTES (32 * MIB)
#define MAX_ALL_COPIES_BYTES (64 * MIB)

enum {
	MAX_OPEN_FILES = 256
};

void open_files_init(struct open_files *files)
{
	struct rlimit limit = { 0 };

	/* Each file takes two descriptors of the opener, whose limit is that of ptop. */
	getrlimit(RLIMIT_NOFILE, &limit);
	*files = (struct open_files){ .limit = (size_t)CLAMP(limit.rlim_cur / 16, 1, MAX_OPEN_FILES) };
}

void open_file_set(struct open_file *file, struct located_file *located, bool keeps_open)
{
	file->located = *located;
	file->located.file = keeps_open ? held_file_take(&located->file) : NULL;
	file->located.root = keeps_open ? held_file_take(&located->root) : NULL;
}

static void close_file(struct open_files *files, struct open_file **slot)
{
	struct open_file *const file = *slot;

	located_file_close(&file->located);
	files->copied_bytes -= file->copied_bytes;
	file->copied_bytes = 0;
	*slot = files->all.items[--files->all.count];
}

/* A closed file is opened again when it is needed, if it still exists. */
static void close_oldest(struct open_files *files, bool only_copies)
{
	struct open_file **oldest = NULL;

	vector_for_each(other, &files->all)
		if ((!only_copies || (*other)->copied_bytes) && (!oldest || (*other)->used_ns < (*oldest)->used_ns))
			oldest = other;
	if (oldest)
		close_file(files, oldest);
}

void open_files_add(struct open_files *files, struct open_file *file, struct dso_job job)
{
	if (files->all.count >= files->limit)
		close_oldest(files, false);
	file->job = job;
	file->used_ns = now_ns();
	vector_push(&files->all, file);
}

void open_files_close(struct open_files *files, const struct open_file *file)
{
	for (size_t i = files->all.count; file->located.file && i--;)
		if (files->all.items[i] == file)
			close_file(files, &files->all.items[i]);
}

struct copy_job {
	struct dso_job base;
	struct open_files *files; /* only `finish` may use `files` and `file` */
	struct open_file *file;
	struct held_file *original, *copy;
	uint64_t stamp;
	size_t size; /* 0 unless the copy is whole */
};

/* The stamps show that the copy is complete, and that the original has not been written to since it was located. */
static void copy(struct job *base)
{
	struct copy_job *const job = (struct copy_job *)base;
	struct stat status;

	if (!held_file_stat(job->original, &status) || (uint64_t)status.st_size > MAX_COPY_BYTES)
		return;
	job->copy = held_file_copy(job->original, 0, (size_t)status.st_size);
	if (locate_stamp(job->copy) == job->stamp && locate_stamp(job->original) == job->stamp)
		job->size = (size_t)status.st_size;
}

static void finish_copy(struct job *base)
{
	struct copy_job *const job = (struct copy_job *)base;
	struct open_files *const files = job->files;
	struct open_file *const file = job->file;

	file->is_being_copied = false;
	open_files_close(files, file);
	loader_finish(&job->base);
	if (!job->size)
		return;
	while (files->copied_bytes + job->size > MAX_ALL_COPIES_BYTES)
		close_oldest(files, true);
	open_files_add(files, file, file->job);
	file->located.file = held_file_take(&job->copy);
	files->copied_bytes += file->copied_bytes = job->size;
}

static void destroy_copy(struct job *base)
{
	struct copy_job *const job = (struct copy_job *)base;

	held_file_close(&job->original);
	held_file_close(&job->copy);
	free(job);
}

static void start_copy(struct open_files *files, struct open_file *file)
{
	static const struct job_type type = { copy, finish_copy, destroy_copy, JOB_ORDINARY };
	struct copy_job *const job = emalloc(sizeof(*job));

	*job = (struct copy_job){ .base = file->job,
		                  .files = files,
		                  .file = file,
		                  .original = held_file_dup(file->located.file),
		                  .stamp = file->located.stamp };
	file->is_being_copied = true;
	loader_submit(&job->base, &type);
}

void open_files_release(struct open_files *files, dso_is_running_function *is_running, void *context)
{
	const uint64_t now = now_ns();

	vector_for_each(slot, &files->all) {
		struct open_file *const file = *slot;

		if (file->was_used)
			file->used_ns = now;
		file->was_used = false;
		if (!file->copied_bytes && !file->is_being_copied && now - file->used_ns >= GRACE_NS &&
		    !is_running(context, file->job.request.dso, &file->use))
			start_copy(files, file);
	}
}
