/* All that a live profile knows of its target's interpreters. Collector only. */
#pragma once

#include "src/runtimes/unwind_jobs.h"

/* It must not move, and must outlive the workers. */
struct runtimes {
	bool is_enabled;
	uint64_t frameless_events; /* a mask of the events whose samples cannot have frames, and stay native */
	struct interpreters interpreters;
	struct code_table codes;
	struct unwind_jobs unwinds;
};

static inline void runtimes_init(struct runtimes *runtimes, struct workers *workers, struct dso_pool *pool,
                                 struct probe_filter filter)
{
	*runtimes = (struct runtimes){ 0 };
	interpreters_init(&runtimes->interpreters, workers, filter);
	code_table_init(&runtimes->codes, &runtimes->interpreters, pool);
	unwind_jobs_init(&runtimes->unwinds, &runtimes->interpreters, &runtimes->codes);
}

static inline void runtimes_deinit(struct runtimes *runtimes)
{
	unwind_jobs_deinit(&runtimes->unwinds);
	code_table_deinit(&runtimes->codes);
	interpreters_deinit(&runtimes->interpreters);
}

static inline void runtimes_configure(struct runtimes *runtimes, bool is_enabled, uint64_t frameless_events)
{
	runtimes->is_enabled = is_enabled;
	runtimes->frameless_events = frameless_events;
}

/* Forgets what has gone, and marks the DSOs that may get more samples. Call it before dso_pool_begin_sweep. */
static inline void runtimes_sweep(struct runtimes *runtimes)
{
	interpreters_sweep(&runtimes->interpreters);
	unwind_jobs_sweep(&runtimes->unwinds);
	code_table_sweep(&runtimes->codes);
}
