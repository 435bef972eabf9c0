/*
 * Computes the values of metrics and their errors, for rows and for the whole window. A value that too few samples
 * support is left blank.
 */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/*
 * Adds a summary of each shown metric to the snapshot, requested ones first, and those of top-down analysis. The
 * snapshot must have its events.
 */
void metric_values_summarize(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);

/* Fills in an estimate for each of the snapshot's metrics. `tallies` is laid out as in struct aggregate_entry. */
void metric_values_estimate(const struct aggregate *aggregate, const struct tally *tallies,
                            const struct snapshot *snapshot, struct estimate *estimates);
