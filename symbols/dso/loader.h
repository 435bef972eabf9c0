/*
 * The loader submits the jobs that read for DSOs to the workers, and tracks which DSOs have a job running. Collector
 * only.
 */
#pragma once

#include "src/base/vector.h"
#include "src/base/workers.h"
#include "symbols/search.h"

struct dso;

/* The DSO that a job works for. */
struct dso_request {
	struct dso *dso;
	uint64_t requested_ns; /* when the DSO's symbols were asked for */
};

/* A loader is ready once `workers`, `search` and `origin` are set and the rest is zero. */
struct loader {
	struct workers *workers;
	struct shared_search *search;
	struct code_origin origin;
	VECTOR(struct dso_job *) running; /* their DSOs must not be freed */
};

/* The first member of a job's own structure. Only the job's `finish` may use the loader and the DSO. */
struct dso_job {
	struct job job;
	struct loader *loader;
	struct dso_request request;
	size_t index; /* in `running` */
};

static inline void loader_submit(struct dso_job *job, const struct job_type *type)
{
	job->job.type = type;
	job->index = job->loader->running.count;
	vector_push(&job->loader->running, job);
	workers_submit(job->loader->workers, &job->job);
}

/* Each job's `finish` calls this. */
static inline void loader_finish(const struct dso_job *job)
{
	struct loader *const loader = job->loader;
	struct dso_job *const last = loader->running.items[--loader->running.count];

	loader->running.items[last->index = job->index] = last;
}

/* Whether no job runs for a DSO whose symbols were asked for before this time. */
static inline bool loader_is_done(const struct loader *loader, uint64_t requested_before_ns)
{
	vector_for_each(running, &loader->running)
		if ((*running)->request.requested_ns < requested_before_ns)
			return false;
	return true;
}
