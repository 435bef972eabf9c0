/*
 * Accounts for the counts of per-task counters that no sample represents.
 *
 * Each thread starts its own period on each CPU, so a thread that runs briefly is never sampled, and a fork can hand
 * the parent's period to the child. A user who may not sample the kernel also misses the time spent there. The
 * counters' readings include all of this. The difference between readings and samples becomes the row [unsampled], and
 * the bias that it may cause widens the errors of the other rows.
 */
#pragma once

#include "src/profile/resolve/resolver.h"

#define UNSAMPLED_NAME "[unsampled]"

/* The arrays are indexed by event id. A zeroed struct is ready once `resolver` is set. */
struct unsampled {
	struct resolver *resolver;

	/* These members cover the time since the last unsampled_add with `is_in_step`. */
	uint64_t samples[MAX_EVENTS], sampled[MAX_EVENTS]; /* the samples received, and the sum of their periods */
	uint64_t counted[MAX_EVENTS];
	uint64_t forks, switches;

	int64_t balance[MAX_EVENTS]; /* earlier counts that are in no sample and not yet in the row */
	struct task_label *task;     /* the row's label; NULL until first needed */
};

static inline void unsampled_note_samples(struct unsampled *unsampled, const struct histogram_entry *entry)
{
	unsampled->samples[entry->key.event % MAX_EVENTS] += entry->weight.samples;
	unsampled->sampled[entry->key.event % MAX_EVENTS] += entry->weight.sum;
}

/* `switches` is an upper bound on the target's context switches, or 0. */
static inline void unsampled_note_tasks(struct unsampled *unsampled, uint64_t forks, uint64_t switches)
{
	unsampled->forks += forks;
	unsampled->switches += switches;
}

/*
 * Adds the row's cells. Call this just before slices close up to the run time `until_ns`, with the readings that they
 * close with. `is_in_step` says that all samples up to the time of those readings have arrived.
 */
void unsampled_add(struct unsampled *unsampled, uint64_t until_ns, const struct readings *readings, bool is_in_step);

/* Keeps the row's task label through the next sweep. */
static inline void unsampled_mark(const struct unsampled *unsampled)
{
	if (unsampled->task)
		task_label_mark(unsampled->task);
}
