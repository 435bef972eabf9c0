/*
 * Checks each event's samples against its counter's reading. It warns of events that were not counted or not fully
 * sampled, and of the metrics that this makes unreliable.
 */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* Adds notices, and gives each unreliable metric of the snapshot its reason. */
void warn_counter_checks(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);
