/*
 * Caches the aggregates of the last few queries. When a window moves, the slices that have entered it are added and
 * those that have left are removed, so a refresh costs only what is new. A change of the order, the text filter or the
 * viewport needs no summing at all.
 */
#pragma once

#include "src/profile/aggregate/aggregate.h"

enum {
	MAX_CACHED_AGGREGATES = 5 /* one query may need three: its own, the baseline's and the annotation's */
};

struct aggregate_cache;

struct aggregate_cache *aggregate_cache_create(struct store *store);
void aggregate_cache_destroy(struct aggregate_cache *cache);

/*
 * Returns the aggregate for a query and a window. It is valid until the profile changes, the cache drops it, or this
 * function has been called MAX_CACHED_AGGREGATES more times.
 */
struct aggregate *aggregate_cache_get(struct aggregate_cache *cache, const struct query *query, struct span window);

/* Call for a cell that has been added to a closed slice. */
void aggregate_cache_add_late_cell(struct aggregate_cache *cache, const struct slice *slice, const struct cell *cell);

/*
 * The first drops the aggregates that cover a slice: call it after rewriting the slice's cells. The second drops all:
 * call it when the events change.
 */
void aggregate_cache_forget(struct aggregate_cache *cache, const struct slice *slice);
void aggregate_cache_clear(struct aggregate_cache *cache);

/* Drops the aggregates of all views but the latest. */
void aggregate_cache_drop_earlier(struct aggregate_cache *cache);

/* Writes the cached windows as retentions, so that no slices merge across their ends. Returns their number. */
size_t aggregate_cache_retentions(const struct aggregate_cache *cache,
                                  struct retention retentions[MAX_CACHED_AGGREGATES]);

/* Drops stale and long unused aggregates, and marks what the others refer to for the store's next sweep. */
void aggregate_cache_sweep(struct aggregate_cache *cache);

/* Returns how many cells have been added or removed so far, for tests. */
uint64_t aggregate_cache_work(const struct aggregate_cache *cache);
