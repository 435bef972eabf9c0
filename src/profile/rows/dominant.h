/* Finds the dominant thread, DSO and function of a row: those with most of its samples. The UI zooms to them. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* Takes all three from one of the entry's cells. That is exact for those that the row keys determine. */
void dominant_guess(const struct aggregate_entry *entry, struct row *row, struct snapshot *snapshot);

/* Finds them by a majority vote. It reads the whole window, so it is done only on request, for the selected row. */
void dominant_find(struct aggregate *aggregate, const struct aggregate_entry *entry, struct row *row,
                   struct snapshot *snapshot);
