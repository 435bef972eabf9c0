/*
 * Folds rare stacks from the inside. A stack keeps the outer frames that it shares with enough other samples, and one
 * frame, [folded], stands for the rest. So the trunk of the call tree stays exact, and only its twigs go.
 *
 * The functions that a stack loses get caller cells, which count towards their Totals and nothing else.
 */
#pragma once

#include "src/profile/store/store.h"

/* Works out which outer frames of each stack have at least so many samples, and at most this part of all. */
void fold_stacks_prepare(struct store *store, uint64_t samples, double most_share);
/* Folds the stacks of a slice as prepared. Returns about how many bytes of stacks that frees. */
double fold_stacks(struct store *store, struct slice *slice);
