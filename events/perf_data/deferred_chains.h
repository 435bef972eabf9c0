/*
 * Joins the samples of a recording with the user chains that the kernel has deferred. A chain may come long after its
 * samples, if the thread blocks, or before them, if it has moved to a CPU whose ring perf empties first.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/base/map.h"

struct deferred_chains {
	struct map visits; /* of threads to the kernel, each with its chain or with the samples that wait for that */
	size_t bytes;
};

void deferred_chains_init(struct deferred_chains *deferred);
void deferred_chains_deinit(struct deferred_chains *deferred);

/* Call for an entry with a deferred trace that has just been added to the batch. It is taken back if it must wait. */
void deferred_chains_take_last(struct deferred_chains *deferred, struct sample_batch *batch);

void deferred_chains_add(struct deferred_chains *deferred, const struct deferred_chain *chain,
                         struct sample_batch *batch);

/* The time of the earliest sample that waits; NEVER if none does. */
uint64_t deferred_chains_earliest_ns(const struct deferred_chains *deferred);

/* Forgets the chains up to this time. Samples that have waited since then go into the batch without theirs. */
void deferred_chains_release(struct deferred_chains *deferred, uint64_t until_ns, struct sample_batch *batch);
