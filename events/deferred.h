/*
 * Joins the samples of a recording with the user chains that the kernel has deferred. A chain may come long after its
 * samples, if the thread blocks, or before them, if it has moved to a CPU whose ring perf empties first.
 */
#pragma once

#include "events/harvest.h"
#include "src/base/map.h"

struct deferred {
	struct map visits; /* of threads to the kernel, each with its chain or with the samples that wait for that */
	size_t bytes;
};

void deferred_init(struct deferred *deferred);
void deferred_deinit(struct deferred *deferred);

/* Call for an entry with a deferred trace that has just been added to the harvest. It is taken back if it must wait. */
void deferred_take_last(struct deferred *deferred, struct harvest *harvest);

void deferred_add_chain(struct deferred *deferred, const struct deferred_chain *chain, struct harvest *harvest);

/* The time of the earliest sample that waits; NEVER if none does. */
uint64_t deferred_earliest_ns(const struct deferred *deferred);

/* Forgets the chains up to this time. Samples that have waited since then go into the harvest without theirs. */
void deferred_release(struct deferred *deferred, uint64_t until_ns, struct harvest *harvest);
