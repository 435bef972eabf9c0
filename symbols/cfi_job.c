/* The job that reads an image's call frame information. */
#include "symbols/cfi.h"
#include "symbols/loader.h"
#include "symbols/study.h"

struct cfi_job {
	struct job job;
	struct loader *loader; /* these two are for `finish` alone */
	struct image *image;
	struct study_subject subject;
	struct cfi *cfi;
};

static void run(struct job *base)
{
	struct cfi_job *const job = (struct cfi_job *)base;
	struct study_subject *const subject = &job->subject;

	if (study_subject_open(subject))
		job->cfi = cfi_open(subject->file.fd, &(struct debug_search){ subject->path, subject->file.root_fd,
		                                                              subject->search.symfs, NULL });
}

static void finish(struct job *base)
{
	struct cfi_job *const job = (struct cfi_job *)base;

	job->image->cfi = job->cfi;
	job->image->cfi_state = IMAGE_SETTLED;
	job->cfi = NULL;
	loader_release(job->loader, job->image);
}

static void destroy(struct job *base)
{
	struct cfi_job *const job = (struct cfi_job *)base;

	study_subject_deinit(&job->subject);
	cfi_close(job->cfi);
	free(job);
}

void loader_read_cfi(struct loader *loader, struct image *image)
{
	static const struct job_type type = { run, finish, destroy, true };
	struct cfi_job *const job = ecalloc(1, sizeof(*job));

	job->job.type = &type;
	job->loader = loader;
	job->image = image;
	study_subject_init(&job->subject, image, &loader->search);
	image->cfi_state = IMAGE_LOADING;
	vector_push(&loader->busy, image);
	workers_submit(loader->workers, &job->job);
}
