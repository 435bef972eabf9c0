/*
 * Annotates one function, like perf annotate: it attributes the function's samples to its instructions and source
 * lines. symbols/annotate/ provides the listing.
 */
#pragma once

#include "src/profile/aggregate/cache.h"

/*
 * Sets snapshot->annotation, or adds a notice that says why not. The snapshot must have its window, events and metrics.
 */
void annotate_function(const struct store *store, struct aggregate_cache *aggregates, struct snapshot *snapshot);
