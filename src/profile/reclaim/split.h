/*
 * Splitting saves memory where many CPUs run the same code. There nearly every sample is a cell of its own, as cells
 * multiply by code, thread and CPU. A rare cell is therefore stored as two halves, one with only its code and one with
 * only its thread and CPU, and the halves of each kind merge into few cells. Tables by code, tables by task and
 * annotation all stay exact. What is lost is which thread ran which code.
 */
#pragma once

#include "src/profile/aggregate/cache.h"

/* The context for folding and splitting. */
struct reclaim {
	struct store *store;
	struct aggregate_cache *aggregates; /* aggregates that cover a rewritten slice are dropped */
	struct zoom focus;                  /* the zoom on the screen, whose cells are not split */
};

/* Whether the slice has cells of so many CPUs that splitting saves memory. */
bool slice_is_crowded(const struct slice *slice);

/* Splits the cells that have at most `most_samples` samples, except those in the focus. */
void split_slice(const struct reclaim *reclaim, struct slice *slice, uint64_t most_samples);

/* Splits the crowded slices of the window that are too large for a screenful of them to fit the memory budget. */
void split_large_slices(const struct reclaim *reclaim, struct span window);
