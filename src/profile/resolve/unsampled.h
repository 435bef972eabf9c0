/*
 * Accounts for what counters that follow tasks have counted and no sample stands for.
 *
 * Each thread starts a period of its own on each CPU, so one that runs briefly is never sampled, and a fork can hand
 * the parent's period to the child. A user who may not sample the kernel misses the time there too. The counters' own
 * readings have all of it: the difference becomes the row [unsampled], and the bias that it may cause widens the
 * errors.
 */
#pragma once

#include "events/open/multiplex.h"

#define UNSAMPLED_NAME "[unsampled]"

struct task_label;

/* Events are by id. A zeroed one is ready. */
struct unsampled {
	/* Since the last call that was in step. */
	uint64_t samples[MAX_EVENTS], sampled[MAX_EVENTS]; /* that have come, and their periods */
	uint64_t counted[MAX_EVENTS];
	uint64_t forks;
	uint64_t switches; /* added by the owner: at least as many as the target's, or 0 */

	int64_t balance[MAX_EVENTS]; /* what was counted before that, and is in no sample and no row */
	bool is_in_step;             /* set by the owner: all samples up to the latest reading have come */
	struct task_label *task;     /* of the row; NULL until it has been needed */
};

struct profile;

/* Call just before the slices close up to this time of the run, with the readings that they close with. */
void unsampled_add(struct profile *profile, uint64_t until_ns, const struct readings *readings);
