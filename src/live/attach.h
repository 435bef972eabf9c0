/* Opens counters for a target. After attacher_start only the collector uses it. */
#pragma once

#include "events/open/counters.h"
#include "src/live/target.h"

/* A zeroed one has no counters. */
struct attacher {
	struct counters *counters;
	const struct target *target;
	enum reach reach;        /* the target's, or a narrower one */
	struct target_bpf *bpf;  /* that the counters use, or NULL; threads are then marked there, and not attached */
	id_vector descendants;   /* that the target's processes had at the start */
	size_t denied_processes; /* among those */
	id_vector pids;          /* the processes that have been attached, sorted */
	size_t missed_threads;   /* at the last look, for want of descriptors or memory */
	uint64_t renewed_ns;     /* if these counters replace others: tasks that start after this inherit them */
};

/*
 * The attacher has its counters, target, reach and BPF, and needs attacher_deinit whether or not this succeeds. `tasks`
 * is NULL at the start of a run; later it has what the target has started since.
 */
MUST_CHECK bool attacher_start(struct attacher *attacher, const struct tasks *tasks, struct error *error);
void attacher_deinit(struct attacher *attacher);

/* Attaches to processes that inherited no counters: those of a new login, say. `tasks` has those that did. */
void attacher_catch_up(struct attacher *attacher, const struct tasks *tasks);
