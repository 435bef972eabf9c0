/*
 * Shortens rare stacks to save memory. A stack keeps the outer frames that it shares with enough other samples, and one
 * frame, [folded], replaces the inner ones. The hot part of the call tree therefore stays exact.
 *
 * Each function that a stack loses gets a caller cell (CELL_OF_CALLER), which counts only towards its inclusive total.
 */
#pragma once

#include "src/profile/store/store.h"

/* Returns how many samples a cell is to count as. */
typedef uint64_t cell_weigher(const void *context, const struct slice *slice, const struct cell *cell);

/*
 * Decides how many outer frames each stack keeps: those shared by at least `samples` samples, or by the fraction
 * `most_share` of all samples if that is fewer. `weigh` may be NULL, for cell_samples.
 */
void fold_stacks_prepare(struct store *store, uint64_t samples, double most_share, cell_weigher *weigh,
                         const void *context);
/* Folds the stacks of a slice as fold_stacks_prepare decided. Returns about how many bytes of stacks are freed. */
double fold_stacks(struct store *store, struct slice *slice);
