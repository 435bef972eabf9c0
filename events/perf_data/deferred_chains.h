/*
 * Joins a recording's samples with the user callchains that the kernel deferred. A callchain may come long after its
 * samples if the thread blocks, or before them if the thread moved to a CPU whose ring perf empties first.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/base/map.h"

struct deferred_chains {
	struct map by_cookie; /* struct pending_chain, by cookie and tid */
	size_t bytes;
};

void deferred_chains_init(struct deferred_chains *deferred);
void deferred_chains_deinit(struct deferred_chains *deferred);

/*
 * Call this after adding an entry with a deferred raw stack to the batch. If its callchain has not come yet, the entry
 * is removed from the batch to wait.
 */
void deferred_chains_take_last(struct deferred_chains *deferred, struct sample_batch *batch);

/* Stores a callchain, and moves the samples that waited for it into the batch. */
void deferred_chains_add(struct deferred_chains *deferred, const struct deferred_chain *chain,
                         struct sample_batch *batch);

/* Returns the time of the earliest waiting sample, or NEVER if no sample waits. */
uint64_t deferred_chains_earliest_ns(const struct deferred_chains *deferred);

/* Discards the callchains up to `until_ns`. Samples that have waited since then go into the batch without one. */
void deferred_chains_release(struct deferred_chains *deferred, uint64_t until_ns, struct sample_batch *batch);
