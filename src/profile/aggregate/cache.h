/*
 * Keeps the groups of the last few queries. When their window has moved, the slices that have come are added and
 * those that have gone are taken out, so a refresh costs what is new, and a key that changes only the order, the filter
 * or the rows on the screen adds nothing up.
 */
#pragma once

#include "src/profile/aggregate/aggregate.h"

enum {
	MAX_CACHED_AGGREGATES = 5 /* a query needs three at once: its own, its baseline's and a function's */
};

struct aggregate_cache;

struct aggregate_cache *aggregate_cache_create(struct store *store);
void aggregate_cache_destroy(struct aggregate_cache *cache);

/* Valid until the profile next changes, the aggregate cache forgets, or it has been asked MAX_CACHED_AGGREGATES times
 * more. */
struct aggregate *aggregate_cache_get(struct aggregate_cache *cache, const struct query *query, struct span window);

/* Call for a cell that has been added to a closed slice. */
void aggregate_cache_add_late_cell(struct aggregate_cache *cache, const struct slice *slice, const struct cell *cell);

/* Call when the cells of a slice come to mean something else, and when the events change. */
void aggregate_cache_forget(struct aggregate_cache *cache, const struct slice *slice);
void aggregate_cache_clear(struct aggregate_cache *cache);

/* Adds the windows that no slice may grow beyond. Returns how many there are. */
size_t aggregate_cache_retentions(const struct aggregate_cache *cache,
                                  struct retention retentions[MAX_CACHED_AGGREGATES]);

/* Drops what has long not been asked for, and keeps all that the rest refers to from being swept. */
void aggregate_cache_sweep(struct aggregate_cache *cache);

/* How many cells it has added or taken out so far. */
uint64_t aggregate_cache_work(const struct aggregate_cache *cache);
