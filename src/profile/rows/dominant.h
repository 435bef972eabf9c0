/* The thread, the DSO and the function that a row is mostly in. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* From one of its cells, which is right for those of the three that its keys have. */
void dominant_guess(const struct aggregate_entry *entry, struct row *row, struct snapshot *snapshot);

/* This reads the whole window, so it is done for one row, and only when a key needs it. */
void dominant_find(struct aggregate *aggregate, const struct aggregate_entry *entry, struct row *row,
                   struct snapshot *snapshot);
