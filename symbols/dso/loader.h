/* Runs the jobs that read for DSOs on the workers, and knows which DSOs are waiting for one. Collector only. */
#pragma once

#include "src/base/vector.h"
#include "src/base/workers.h"
#include "symbols/search.h"

struct dso;

struct running_job {
	struct dso *dso;
	uint64_t requested_ns; /* when the DSO's symbols were asked for */
};

/* One with its first three members set is ready. */
struct loader {
	struct workers *workers;
	struct search_paths search;
	struct code_origin origin;
	VECTOR(struct running_job) running; /* their DSOs must not be freed */
};

/* The first member of a job's own structure. Only its `finish` may use the loader and the DSO. */
struct dso_job {
	struct job job;
	struct loader *loader;
	struct running_job of;
};

static inline void loader_submit(struct dso_job *job, const struct job_type *type)
{
	job->job.type = type;
	vector_push(&job->loader->running, job->of);
	workers_submit(job->loader->workers, &job->job);
}

/* Each job's `finish` calls this. */
static inline void loader_finish(const struct dso_job *job)
{
	vector_for_each(running, &job->loader->running) {
		if (running->dso == job->of.dso && running->requested_ns == job->of.requested_ns) {
			*running = job->loader->running.items[--job->loader->running.count];
			break;
		}
	}
}

/* Whether no job runs for a DSO whose symbols were asked for before this time. */
static inline bool loader_is_done(const struct loader *loader, uint64_t requested_before_ns)
{
	vector_for_each(running, &loader->running)
		if (running->requested_ns < requested_before_ns)
			return false;
	return true;
}
