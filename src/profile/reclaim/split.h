/*
 * Where many CPUs run the same code, nearly every sample is a cell of its own: code times threads times CPUs. Splitting
 * keeps a rare cell twice, once by its code and once by its thread and CPU, and each kind then adds up to few. Every
 * table stays exact, and so does annotation; what is lost is which thread ran which code.
 */
#pragma once

#include "src/profile/aggregate/cache.h"

/* What rewriting cells has to heed. */
struct reclaim {
	struct store *store;
	struct aggregate_cache *aggregates; /* those that have counted the cells are dropped */
	struct zoom focus;                  /* the zoom on the screen, whose cells are not split */
};

/* Whether it has cells of so many CPUs that splitting pays. */
bool slice_is_crowded(const struct slice *slice);

/* Splits the cells that have at most so many samples, but for those of the profile's focus. */
void split_slice(const struct reclaim *reclaim, struct slice *slice, uint64_t most_samples);

/* Splits the crowded slices that are too large to stay whole while they are on the screen. */
void split_large_slices(const struct reclaim *reclaim, struct span window);
