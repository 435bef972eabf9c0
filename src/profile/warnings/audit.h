/* Checks each event's samples against its counter's own reading, and says which ratios that leaves in doubt. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* Adds notices, and marks the snapshot's unreliable metrics. */
void audit_snapshot(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);
