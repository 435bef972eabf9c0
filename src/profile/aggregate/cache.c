#include "src/profile/aggregate/cache.h"

/* A view that the user has left is kept this long for coming back to. */
#define LINGER_NS (10 * SECOND)

struct kept_groups {
	struct aggregate aggregate;
	uint64_t renamings; /* of the DSOs, when the cells were counted */
	uint64_t asked_ns;  /* by the profile's time */
};

struct aggregate_cache {
	struct store *store;
	VECTOR(struct kept_groups *) kept; /* the last was asked for last */
	uint64_t work;
};

struct aggregate_cache *aggregate_cache_create(struct store *store)
{
	struct aggregate_cache *const cache = ecalloc(1, sizeof(*cache));

	cache->store = store;
	return cache;
}

static void drop(struct aggregate_cache *cache, size_t index)
{
	aggregate_deinit(&cache->kept.items[index]->aggregate);
	free(cache->kept.items[index]);
	vector_splice(&cache->kept, index, 1, NULL, 0);
}

void aggregate_cache_clear(struct aggregate_cache *cache)
{
	while (cache->kept.count)
		drop(cache, 0);
}

void aggregate_cache_destroy(struct aggregate_cache *cache)
{
	aggregate_cache_clear(cache);
	vector_deinit(&cache->kept);
	free(cache);
}

void aggregate_cache_forget(struct aggregate_cache *cache, const struct slice *slice)
{
	for (size_t i = cache->kept.count; i--;)
		if (slice_is_in(slice, aggregate_window(&cache->kept.items[i]->aggregate)))
			drop(cache, i);
}

/* A cell can be taken out only if it comes to the same row as when it was added. */
static bool is_sound(const struct aggregate_cache *cache, const struct kept_groups *kept)
{
	return !kept->aggregate.is_spoilt && kept->renamings == dso_pool_renamings(dso_cache_pool(cache->store->dsos));
}

static bool has_same_zoom(const struct zoom *a, const struct zoom *b)
{
	return a->keys == b->keys && a->kernel_only == b->kernel_only && a->is_of_frames == b->is_of_frames &&
	       row_id_key(&a->id, a->keys) == row_id_key(&b->id, b->keys);
}

static bool has_same_groups(const struct query *a, const struct query *b)
{
	return a->keys == b->keys && a->event == b->event && has_same_zoom(&a->zoom, &b->zoom) &&
	       a->samples == b->samples && a->is_by_name == b->is_by_name && a->hides_callers == b->hides_callers &&
	       a->wants_trend == b->wants_trend && query_wants_rows(a) == query_wants_rows(b) &&
	       !a->calls.shape == !b->calls.shape &&
	       (!a->calls.shape || a->calls.with_inlined == b->calls.with_inlined);
}

/* Both where they begin and where they end, so that what has been added can be taken out again. */
static bool has_whole_slices(const struct timeline *timeline, const struct aggregate *aggregate)
{
	uint64_t counted_ns = 0;

	vector_for_each(slice, &timeline->slices)
		if (slice->from_ns >= aggregate->from_ns && slice->to_ns <= MIN(aggregate->to_ns, timeline->closed_ns))
			counted_ns += slice->to_ns - slice->from_ns;
	return counted_ns == aggregate->to_ns - aggregate->from_ns;
}

static bool is_nearer_than_nothing(const struct timeline *timeline, struct span old, struct span window)
{
	size_t kept = 0, gone = 0;

	vector_for_each(slice, &timeline->slices)
		if (slice_is_in(slice, old))
			*(slice_is_in(slice, window) ? &kept : &gone) += slice->cells.count;
	return gone <= kept || (old.to_ns <= window.to_ns && window.from_ns <= old.to_ns);
}

/* The row of a task has its newest name, which cannot be taken back. */
static bool can_move(const struct timeline *timeline, const struct aggregate *aggregate, struct span window)
{
	return (aggregate->to_ns <= window.to_ns || !(aggregate->query.keys & KEYS_RENAMED)) &&
	       has_whole_slices(timeline, aggregate) &&
	       is_nearer_than_nothing(timeline, aggregate_window(aggregate), window) &&
	       aggregate_fit(aggregate, window);
}

/* The steps of which the trend has all that it needs, up to the end of the old window. */
static struct steps keep_trend(const struct timeline *timeline, struct aggregate *aggregate, struct span window)
{
	struct steps kept = { minus_or_zero(aggregate->trend_step + 1, TREND_POINTS), NEVER };

	vector_for_each(slice, &timeline->slices)
		if (slice->to_ns > window.to_ns && slice->to_ns <= aggregate->to_ns)
			kept.end = MIN(kept.end, slice->from_ns / timeline->step_ns);
	if (window.to_ns < aggregate->to_ns)
		entries_cut_trends(&aggregate->entries, kept, minus_or_zero(window.to_ns, 1) / timeline->step_ns);
	return kept;
}

/* From the window that they have to this one. New groups have the window {0, 0}. */
static void move(struct aggregate_cache *cache, const struct timeline *timeline, struct aggregate *aggregate,
                 struct span window)
{
	const struct span old = aggregate_window(aggregate);
	const struct steps kept = keep_trend(timeline, aggregate, window);

	aggregate_set_window(aggregate, window);
	if (window.to_ns > timeline->closed_ns)
		aggregate_invalidate(aggregate);
	vector_for_each(slice, &timeline->slices) {
		const uint64_t step = slice->from_ns / timeline->step_ns;
		const bool was_in = slice_is_in(slice, old), is_in = slice_is_in(slice, window);
		const bool is_in_trend = slice->to_ns <= old.to_ns && step >= kept.first && step < kept.end;

		if (was_in != is_in) {
			aggregate_count(aggregate, slice, slice->cells.items, slice->cells.count,
			                was_in        ? COUNT_OUT
			                : is_in_trend ? COUNT_IN_WINDOW
			                              : COUNT_IN);
			cache->work += slice->cells.count;
		}
		if (!is_in_trend && slice->to_ns <= window.to_ns && (was_in || !is_in))
			aggregate_count(aggregate, slice, slice->cells.items, slice->cells.count, COUNT_IN_TREND);
	}
}

/* Takes them off the list. NULL if there are none that can be moved to the window. */
static struct kept_groups *carry_on(struct aggregate_cache *cache, const struct query *query, struct span window)
{
	for (size_t i = cache->kept.count; i--;) {
		struct kept_groups *const kept = cache->kept.items[i];

		if (!has_same_groups(&kept->aggregate.query, query))
			continue;
		if (is_sound(cache, kept) && can_move(&cache->store->timeline, &kept->aggregate, window)) {
			move(cache, &cache->store->timeline, &kept->aggregate, window);
			if (!kept->aggregate.is_spoilt) {
				vector_splice(&cache->kept, i, 1, NULL, 0);
				return kept;
			}
		}
		drop(cache, i);
	}
	return NULL;
}

struct aggregate *aggregate_cache_get(struct aggregate_cache *cache, const struct query *query, struct span window)
{
	struct kept_groups *kept = carry_on(cache, query, window);

	if (cache->kept.count == MAX_CACHED_AGGREGATES)
		drop(cache, 0);
	if (!kept) {
		kept = ecalloc(1, sizeof(*kept));
		kept->renamings = dso_pool_renamings(dso_cache_pool(cache->store->dsos));
		aggregate_init(&kept->aggregate, cache->store, query, window);
		move(cache, &cache->store->timeline, &kept->aggregate, window);
	}
	kept->asked_ns = cache->store->time_ns;
	vector_push(&cache->kept, kept);
	return &kept->aggregate;
}

void aggregate_cache_add_late_cell(struct aggregate_cache *cache, const struct slice *slice, const struct cell *cell)
{
	vector_for_each(kept, &cache->kept) {
		struct aggregate *const aggregate = &(*kept)->aggregate;

		if (slice->to_ns <= aggregate->to_ns && is_sound(cache, *kept))
			aggregate_count(aggregate, slice, cell, 1,
			                slice->to_ns > aggregate->from_ns ? COUNT_IN : COUNT_IN_TREND);
	}
}

size_t aggregate_cache_retentions(const struct aggregate_cache *cache,
                                  struct retention retentions[MAX_CACHED_AGGREGATES])
{
	vector_for_each(kept, &cache->kept)
		*retentions++ = (struct retention){ (*kept)->aggregate.from_ns, (*kept)->aggregate.to_ns, NEVER };
	return cache->kept.count;
}

void aggregate_cache_sweep(struct aggregate_cache *cache)
{
	const uint64_t last_ns = cache->kept.count ? cache->kept.items[cache->kept.count - 1]->asked_ns : 0;

	for (size_t i = cache->kept.count; i--;) {
		struct kept_groups *const kept = cache->kept.items[i];

		if (!is_sound(cache, kept) ||
		    (kept->asked_ns < last_ns && kept->asked_ns + LINGER_NS < cache->store->time_ns))
			drop(cache, i);
		else
			aggregate_sweep(&kept->aggregate, cache->store);
	}
}

uint64_t aggregate_cache_work(const struct aggregate_cache *cache)
{
	return cache->work;
}
