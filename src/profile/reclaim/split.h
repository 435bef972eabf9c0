/*
 * Where many CPUs run the same code, nearly every sample is a cell of its own: code times threads times CPUs. Splitting
 * keeps a rare cell twice, once by its code and once by its thread and CPU, and each kind then adds up to few. Every
 * table stays exact, and so does annotation; what is lost is which thread ran which code.
 */
#pragma once

#include "src/profile/profile.h"
#include "src/profile/query/query.h"

/* Whether it has cells of so many CPUs that splitting pays. */
bool slice_is_crowded(const struct slice *slice);

/* Splits the cells that have at most so many samples, but for those of the profile's focus. */
void split_slice(struct profile *profile, struct slice *slice, uint64_t most_samples);

/* Splits the crowded slices that are too large to stay whole while they are on the screen. */
void split_large_slices(struct profile *profile, struct span window);

/* The half of split cells that a query must leave out. */
enum cell_role split_unused_half(const struct query *query);
