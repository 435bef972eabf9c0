/*
 * Accounts for what counters that follow tasks have counted and no sample stands for.
 *
 * Each thread starts a period of its own on each CPU, so one that runs briefly is never sampled, and a fork can hand
 * the parent's period to the child. A user who may not sample the kernel misses the time there too. The counters' own
 * readings have all of it: the difference becomes the row [unsampled], and the bias that it may cause widens the
 * errors.
 */
#pragma once

#include "src/profile/resolve/resolver.h"

#define UNSAMPLED_NAME "[unsampled]"

/* Events are by id. A zeroed one with its resolver set is ready. */
struct unsampled {
	struct resolver *resolver;

	/* Since the last call of unsampled_add that was in step. */
	uint64_t samples[MAX_EVENTS], sampled[MAX_EVENTS]; /* that have come, and their periods */
	uint64_t counted[MAX_EVENTS];
	uint64_t forks, switches;

	int64_t balance[MAX_EVENTS]; /* what was counted before that, and is in no sample and no row */
	struct task_label *task;     /* of the row; NULL until it has been needed */
};

static inline void unsampled_note_samples(struct unsampled *unsampled, const struct histogram_entry *entry)
{
	unsampled->samples[entry->key.event % MAX_EVENTS] += entry->weight.samples;
	unsampled->sampled[entry->key.event % MAX_EVENTS] += entry->weight.sum;
}

/* `switches` are at least as many as the target's, or 0. */
static inline void unsampled_note_tasks(struct unsampled *unsampled, uint64_t forks, uint64_t switches)
{
	unsampled->forks += forks;
	unsampled->switches += switches;
}

/*
 * Call just before the slices close up to this time of the run, with the readings that they close with. `is_in_step`
 * says that all samples up to those readings have come.
 */
void unsampled_add(struct unsampled *unsampled, uint64_t until_ns, const struct readings *readings, bool is_in_step);
