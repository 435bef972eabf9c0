/* Opens counters for a target. After attacher_start only the collector uses it. */
#pragma once

#include "events/counters.h"
#include "src/target.h"

struct attacher {
	struct counters *counters;
	const struct target *target;
	id_vector pids;        /* own processes that have been attached, sorted */
	size_t missed_threads; /* of own processes, at the last look, for want of descriptors or memory */
};

MUST_CHECK bool attacher_start(struct attacher *attacher, struct counters *counters, const struct target *target,
                               struct error *error);
void attacher_deinit(struct attacher *attacher);

/* Attaches to own processes that inherited no counters: those of a new login, say. `tasks` has those that did. */
void attacher_catch_up(struct attacher *attacher, const struct tasks *tasks);
