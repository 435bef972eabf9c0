/*
 * The attacher attaches a set of counters to the target: to whole CPUs, or to each of the target's threads. After
 * attacher_start, only the collector uses it.
 */
#pragma once

#include "events/open/counters.h"
#include "src/live/target.h"
#include "src/live/tracing.h"
#include "src/profile/tasks/tasks.h"

/* A zeroed attacher has no counters. Its owner sets the first six members, and then calls attacher_start. */
struct attacher {
	struct counters *counters;
	const struct target *target;
	enum reach reach;       /* the target's reach, or a narrower one */
	struct target_bpf *bpf; /* the BPF filter of counters on whole CPUs, or NULL */
	struct target_bpf
		*marks; /* where the target's threads are marked, for that filter or for reading frames; or NULL */
	struct tracing *tracing; /* attacher_start also attaches this; may be NULL */
	int trace_code;          /* the first errno of that */
	id_vector descendants;   /* the descendants that the target's processes had at the start */
	size_t denied_processes; /* the descendants that this user may not profile */
	id_vector pids;          /* the processes that have been attached, sorted */
	size_t missed_threads;   /* threads left out of the last pass for lack of descriptors or memory */
	uint64_t renewed_ns;     /* when these counters replaced others, or 0; tasks that start later inherit them */
};

/*
 * Attaches the counters. `tasks` is NULL at the start of a run. Later it supplies the tasks that the target has started
 * since. Call attacher_deinit whether or not this succeeds.
 */
MUST_CHECK bool attacher_start(struct attacher *attacher, const struct tasks *tasks, struct error *error);
void attacher_deinit(struct attacher *attacher);

/* Attaches to processes that inherited no counters, such as those of a new login. `tasks` knows the ones that did. */
void attacher_catch_up(struct attacher *attacher, const struct tasks *tasks);

/* Switches to the successor's counters, adds the old ones' last counts to `readings`, and leaves `successor` zeroed. */
void attacher_replace(struct attacher *attacher, struct attacher *successor, const struct tasks *tasks,
                      struct readings *readings);
