/*
 * Keeps the files of DSOs within reach, as they may be deleted before they are annotated. A file stays open while its
 * program runs. After that it would keep its mount busy and its space in use, so a copy in memory takes its place.
 */
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "src/base/clock.h"
#include "symbols/dso/loader.h"

/* The last samples of a program still need its file, and its root. */
#define REST_NS (250 * MILLISECOND)

#define MAX_COPY_BYTES (32 * MIB)
#define MAX_ALL_COPIES_BYTES (64 * MIB)

static void close_file(struct loader *loader, struct dso **slot)
{
	struct dso *const dso = *slot;

	workers_close(loader->workers, &dso->file.fd);
	workers_close(loader->workers, &dso->file.root_fd);
	loader->copied_bytes -= dso->copied_bytes;
	dso->copied_bytes = 0;
	*slot = loader->open.items[--loader->open.count];
}

/* The one that has gone longest without samples. It is opened again if it is needed and still there. */
static void close_oldest(struct loader *loader, bool only_copies)
{
	struct dso **oldest = NULL;

	vector_for_each(other, &loader->open)
		if ((!only_copies || (*other)->copied_bytes) && (!oldest || (*other)->use.ns < (*oldest)->use.ns))
			oldest = other;
	if (oldest)
		close_file(loader, oldest);
}

void loader_hold_file(struct loader *loader, struct dso *dso)
{
	if (loader->open.count >= loader->most_open_files)
		close_oldest(loader, false);
	dso->use.ns = now_ns();
	vector_push(&loader->open, dso);
}

void loader_close_file(struct loader *loader, const struct dso *dso)
{
	for (size_t i = loader->open.count; dso->file.fd >= 0 && i--;)
		if (loader->open.items[i] == dso)
			close_file(loader, &loader->open.items[i]);
}

struct copy_job {
	struct job job;
	struct loader *loader; /* these two are for `finish` alone */
	struct dso *dso;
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
	struct dso *const dso = job->dso;

	dso->is_being_copied = false;
	loader_close_file(loader, dso);
	loader_release(loader, dso);
	if (!job->size)
		return;
	while (loader->copied_bytes + job->size > MAX_ALL_COPIES_BYTES)
		close_oldest(loader, true);
	loader_hold_file(loader, dso);
	dso->file.fd = take_fd(&job->copy_fd);
	loader->copied_bytes += dso->copied_bytes = job->size;
}

static void destroy_copy(struct job *base)
{
	struct copy_job *const job = (struct copy_job *)base;

	close_fd(&job->fd);
	close_fd(&job->copy_fd);
	free(job);
}

static void start_copy(struct loader *loader, struct dso *dso)
{
	static const struct job_type type = { copy, finish_copy, destroy_copy, JOB_ORDINARY };
	struct copy_job *const job = emalloc(sizeof(*job));

	*job = (struct copy_job){ .job.type = &type,
		                  .loader = loader,
		                  .dso = dso,
		                  .fd = fcntl(dso->file.fd, F_DUPFD_CLOEXEC, 0),
		                  .copy_fd = -1,
		                  .stamp = dso->file.stamp };
	dso->is_being_copied = true;
	vector_push(&loader->busy, dso);
	workers_submit(loader->workers, &job->job);
}

void loader_release_files(struct loader *loader, bool (*is_running)(void *context, const struct dso *dso),
                          void *context)
{
	const uint64_t now = now_ns();

	vector_for_each(slot, &loader->open) {
		struct dso *const dso = *slot;

		if (dso->use.is_new)
			dso->use.ns = now;
		dso->use.is_new = false;
		if (dso->copied_bytes || dso->is_being_copied || now - dso->use.ns < REST_NS)
			continue;
		if (!is_running(context, dso))
			start_copy(loader, dso);
	}
}
