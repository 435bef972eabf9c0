/*
 * Keeps the files of images within reach, as they may be deleted before they are annotated. A file stays open while its
 * program runs. After that it would keep its mount busy and its space in use, so a copy in memory takes its place.
 */
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "src/base/clock.h"
#include "symbols/loader.h"

/* The last samples of a program still need its file, and its root. */
#define REST_NS (250 * MILLISECOND)

#define MAX_COPY_BYTES (32 * MIB)
#define MAX_ALL_COPIES_BYTES (64 * MIB)

static void close_file(struct loader *loader, struct image **slot)
{
	struct image *const image = *slot;

	workers_close(loader->workers, &image->file.fd);
	workers_close(loader->workers, &image->file.root_fd);
	loader->copied_bytes -= image->copied_bytes;
	image->copied_bytes = 0;
	*slot = loader->open.items[--loader->open.count];
}

/* The one that has gone longest without samples. It is opened again if it is needed and still there. */
static void close_oldest(struct loader *loader, bool only_copies)
{
	struct image **oldest = NULL;

	vector_for_each(other, &loader->open)
		if ((!only_copies || (*other)->copied_bytes) && (!oldest || (*other)->use.ns < (*oldest)->use.ns))
			oldest = other;
	if (oldest)
		close_file(loader, oldest);
}

void loader_hold_file(struct loader *loader, struct image *image)
{
	if (loader->open.count >= loader->most_open_files)
		close_oldest(loader, false);
	image->use.ns = now_ns();
	vector_push(&loader->open, image);
}

void loader_close_file(struct loader *loader, const struct image *image)
{
	for (size_t i = loader->open.count; image->file.fd >= 0 && i--;)
		if (loader->open.items[i] == image)
			close_file(loader, &loader->open.items[i]);
}

struct copy_job {
	struct job job;
	struct loader *loader; /* these two are for `finish` alone */
	struct image *image;
	int fd, copy_fd;
	uint64_t stamp;
	size_t size; /* 0 unless the copy is whole */
};

/* With the time of the original, the copy has its stamp, if that has not been written to since. */
static void copy(struct job *base)
{
	struct copy_job *const job = (struct copy_job *)base;
	struct stat status;

	if (fstat(job->fd, &status) || (uint64_t)status.st_size > MAX_COPY_BYTES)
		return;
	job->copy_fd = memfd_create("code", MFD_CLOEXEC);
	if (sendfile(job->copy_fd, job->fd, &(off_t){ 0 }, (size_t)status.st_size) == status.st_size &&
	    futimens(job->copy_fd, (const struct timespec[]){ status.st_atim, status.st_mtim }) == 0 &&
	    locate_stamp(job->fd) == job->stamp)
		job->size = (size_t)status.st_size;
}

static void finish_copy(struct job *base)
{
	struct copy_job *const job = (struct copy_job *)base;
	struct loader *const loader = job->loader;
	struct image *const image = job->image;

	image->is_being_copied = false;
	loader_close_file(loader, image);
	loader_release(loader, image);
	if (!job->size)
		return;
	while (loader->copied_bytes + job->size > MAX_ALL_COPIES_BYTES)
		close_oldest(loader, true);
	loader_hold_file(loader, image);
	image->file.fd = take_fd(&job->copy_fd);
	loader->copied_bytes += image->copied_bytes = job->size;
}

static void destroy_copy(struct job *base)
{
	struct copy_job *const job = (struct copy_job *)base;

	close_fd(&job->fd);
	close_fd(&job->copy_fd);
	free(job);
}

static void start_copy(struct loader *loader, struct image *image)
{
	static const struct job_type type = { copy, finish_copy, destroy_copy, JOB_ORDINARY };
	struct copy_job *const job = emalloc(sizeof(*job));

	*job = (struct copy_job){ .job.type = &type,
		                  .loader = loader,
		                  .image = image,
		                  .fd = fcntl(image->file.fd, F_DUPFD_CLOEXEC, 0),
		                  .copy_fd = -1,
		                  .stamp = image->file.stamp };
	image->is_being_copied = true;
	vector_push(&loader->busy, image);
	workers_submit(loader->workers, &job->job);
}

void loader_release_files(struct loader *loader, bool (*is_running)(void *context, const struct image *image),
                          void *context)
{
	const uint64_t now = now_ns();

	vector_for_each(slot, &loader->open) {
		struct image *const image = *slot;

		if (image->use.is_new)
			image->use.ns = now;
		image->use.is_new = false;
		if (image->copied_bytes || image->is_being_copied || now - image->use.ns < REST_NS)
			continue;
		if (!is_running(context, image))
			start_copy(loader, image);
	}
}
