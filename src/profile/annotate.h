/* The part of a query that shows where in one function its samples fall. */
#pragma once

#include "src/profile/aggregate/cache.h"

/* The snapshot has its window, events and metrics. */
void annotate(const struct store *store, struct aggregate_cache *aggregates, struct snapshot *snapshot);
