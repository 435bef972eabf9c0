#include "src/profile/aggregate/cache.h"

/* The aggregate of a view that the user has left stays this long, in case they come back. */
#define LINGER_NS (10 * SECOND)

struct cached_aggregate {
	struct aggregate aggregate;
	uint64_t renamings;    /* dso_pool_renamings when the cells were added */
	uint64_t replacements; /* and sample_attrs.replacements */
	uint64_t used_ns;      /* store.time_ns at the last use */
};

struct aggregate_cache {
	struct store *store;
	VECTOR(struct cached_aggregate *) all; /* the most recently used is last */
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
	aggregate_deinit(&cache->all.items[index]->aggregate);
	free(cache->all.items[index]);
	vector_splice(&cache->all, index, 1, NULL, 0);
}

void aggregate_cache_clear(struct aggregate_cache *cache)
{
	while (cache->all.count)
		drop(cache, 0);
}

void aggregate_cache_destroy(struct aggregate_cache *cache)
{
	aggregate_cache_clear(cache);
	vector_deinit(&cache->all);
	free(cache);
}

void aggregate_cache_forget(struct aggregate_cache *cache, const struct slice *slice)
{
	for (size_t i = cache->all.count; i--;)
		if (slice_is_in(slice, aggregate_window(&cache->all.items[i]->aggregate)))
			drop(cache, i);
}

/* A cell can be removed only if it still maps to the entry that it was added to. */
static bool is_reusable(const struct aggregate_cache *cache, const struct cached_aggregate *cached)
{
	const struct query *const query = &cached->aggregate.query;

	return !cached->aggregate.is_stale &&
	       (cached->replacements == cache->store->attrs.replacements ||
	        !((query->keys | query->zoom.keys) & (BIT(KEY_REASON) | KEYS_WAKER))) &&
	       cached->renamings == dso_pool_renamings(dso_cache_pool(cache->store->dsos));
}

static bool has_same_zoom(const struct zoom *a, const struct zoom *b)
{
	return a->keys == b->keys && a->kernel_only == b->kernel_only && a->matches_any_frame == b->matches_any_frame &&
	       row_id_hash(&a->id, a->keys) == row_id_hash(&b->id, b->keys);
}

static bool has_same_aggregate(const struct query *a, const struct query *b)
{
	return a->keys == b->keys && a->sort_event == b->sort_event && has_same_zoom(&a->zoom, &b->zoom) &&
	       a->sample_filter == b->sample_filter && a->is_by_name == b->is_by_name &&
	       a->hides_callers == b->hides_callers && a->is_of_wakers == b->is_of_wakers &&
	       a->skips_library == b->skips_library && a->is_interactive == b->is_interactive &&
	       query_wants_rows(a) == query_wants_rows(b) && query_wants_inclusive(a) == query_wants_inclusive(b) &&
	       !a->calls.shape == !b->calls.shape &&
	       (!a->calls.shape || a->calls.with_inlined == b->calls.with_inlined);
}

/* Whether the aggregate's window still consists of whole, closed slices, so that their cells can be removed. */
static bool has_whole_slices(const struct timeline *timeline, const struct aggregate *aggregate)
{
	uint64_t counted_ns = 0;

	vector_for_each(slice, &timeline->slices)
		if (slice->from_ns >= aggregate->from_ns && slice->to_ns <= MIN(aggregate->to_ns, timeline->closed_ns))
			counted_ns += slice->to_ns - slice->from_ns;
	return counted_ns == aggregate->to_ns - aggregate->from_ns;
}

/* Whether to move from the old window, instead of summing the new one from scratch. */
static bool is_worth_moving(const struct timeline *timeline, struct span old, struct span window)
{
	size_t staying = 0, leaving = 0;

	vector_for_each(slice, &timeline->slices)
		if (slice_is_in(slice, old))
			*(slice_is_in(slice, window) ? &staying : &leaving) += slice->cells.count;
	return leaving <= staying || (old.to_ns <= window.to_ns && window.from_ns <= old.to_ns);
}

static bool drops_slices(const struct timeline *timeline, struct span old, struct span window)
{
	vector_for_each(slice, &timeline->slices)
		if (slice_is_in(slice, old) && !slice_is_in(slice, window))
			return true;
	return false;
}

/*
 * A task's row has its newest name, which cannot be undone, so rows of tasks cannot move back in time. Nor can a
 * longest duration be undone.
 */
static bool can_move(const struct timeline *timeline, const struct aggregate *aggregate, struct span window)
{
	return (aggregate->to_ns <= window.to_ns || !(aggregate->query.keys & KEYS_RENAMED)) &&
	       !(aggregate->timed_events && drops_slices(timeline, aggregate_window(aggregate), window)) &&
	       has_whole_slices(timeline, aggregate) &&
	       is_worth_moving(timeline, aggregate_window(aggregate), window) &&
	       aggregate_fits_window(aggregate, window);
}

/* Returns the steps that the trends already have in full. If the window moves back, clears the other points. */
static struct step_range trim_trends(const struct timeline *timeline, struct aggregate *aggregate, struct span window)
{
	struct step_range valid = { minus_or_zero(aggregate->trend_step + 1, TREND_POINTS), NEVER };

	vector_for_each(slice, &timeline->slices)
		if (slice->to_ns > window.to_ns && slice->to_ns <= aggregate->to_ns)
			valid.end = MIN(valid.end, slice->from_ns / timeline->step_ns);
	if (window.to_ns < aggregate->to_ns)
		entries_cut_trends(&aggregate->entries, valid, minus_or_zero(window.to_ns, 1) / timeline->step_ns);
	return valid;
}

/* Moves the aggregate from its current window to this one. A new aggregate has the window {0, 0}. */
static void move_window(struct aggregate_cache *cache, const struct timeline *timeline, struct aggregate *aggregate,
                        struct span window)
{
	const struct span old = aggregate_window(aggregate);
	const struct step_range valid = trim_trends(timeline, aggregate, window);

	aggregate_set_window(aggregate, window);
	if (window.to_ns > timeline->closed_ns)
		aggregate_invalidate(aggregate);
	vector_for_each(slice, &timeline->slices) {
		const uint64_t step = slice->from_ns / timeline->step_ns;
		const bool was_in = slice_is_in(slice, old), is_in = slice_is_in(slice, window);
		const bool is_in_trend = slice->to_ns <= old.to_ns && step >= valid.first && step < valid.end;

		if (was_in != is_in) {
			aggregate_update(aggregate, slice, slice->cells.items, slice->cells.count,
			                 was_in        ? UPDATE_REMOVE
			                 : is_in_trend ? UPDATE_WINDOW_ONLY
			                               : UPDATE_ADD);
			cache->work += slice->cells.count;
		}
		if (!is_in_trend && slice->to_ns <= window.to_ns && (was_in || !is_in))
			aggregate_update(aggregate, slice, slice->cells.items, slice->cells.count, UPDATE_TREND_ONLY);
	}
}

/* Moves a cached aggregate to the window and takes it off the list. Returns NULL if none can be reused. */
static struct cached_aggregate *take_reusable(struct aggregate_cache *cache, const struct query *query,
                                              struct span window)
{
	for (size_t i = cache->all.count; i--;) {
		struct cached_aggregate *const cached = cache->all.items[i];

		if (!has_same_aggregate(&cached->aggregate.query, query))
			continue;
		if (is_reusable(cache, cached) && can_move(&cache->store->timeline, &cached->aggregate, window)) {
			move_window(cache, &cache->store->timeline, &cached->aggregate, window);
			if (!cached->aggregate.is_stale) {
				vector_splice(&cache->all, i, 1, NULL, 0);
				return cached;
			}
		}
		drop(cache, i);
	}
	return NULL;
}

struct aggregate *aggregate_cache_get(struct aggregate_cache *cache, const struct query *query, struct span window)
{
	struct cached_aggregate *cached = take_reusable(cache, query, window);

	if (cache->all.count == MAX_CACHED_AGGREGATES)
		drop(cache, 0);
	if (!cached) {
		cached = ecalloc(1, sizeof(*cached));
		cached->renamings = dso_pool_renamings(dso_cache_pool(cache->store->dsos));
		cached->replacements = cache->store->attrs.replacements;
		aggregate_init(&cached->aggregate, cache->store, query, window);
		move_window(cache, &cache->store->timeline, &cached->aggregate, window);
	}
	cached->used_ns = cache->store->time_ns;
	vector_push(&cache->all, cached);
	return &cached->aggregate;
}

void aggregate_cache_add_late_cell(struct aggregate_cache *cache, const struct slice *slice, const struct cell *cell)
{
	vector_for_each(cached, &cache->all) {
		struct aggregate *const aggregate = &(*cached)->aggregate;

		if (slice->to_ns <= aggregate->to_ns && is_reusable(cache, *cached))
			aggregate_update(aggregate, slice, cell, 1,
			                 slice->to_ns > aggregate->from_ns ? UPDATE_ADD : UPDATE_TREND_ONLY);
	}
}

size_t aggregate_cache_retentions(const struct aggregate_cache *cache,
                                  struct retention retentions[MAX_CACHED_AGGREGATES])
{
	vector_for_each(cached, &cache->all)
		*retentions++ = (struct retention){ (*cached)->aggregate.from_ns, (*cached)->aggregate.to_ns, NEVER };
	return cache->all.count;
}

void aggregate_cache_drop_earlier(struct aggregate_cache *cache)
{
	while (cache->all.count && cache->all.items[0]->used_ns < cache->all.items[cache->all.count - 1]->used_ns)
		drop(cache, 0);
}

void aggregate_cache_sweep(struct aggregate_cache *cache)
{
	const uint64_t last_ns = cache->all.count ? cache->all.items[cache->all.count - 1]->used_ns : 0;

	for (size_t i = cache->all.count; i--;) {
		struct cached_aggregate *const cached = cache->all.items[i];

		if (!is_reusable(cache, cached) ||
		    (cached->used_ns < last_ns && cached->used_ns + LINGER_NS < cache->store->time_ns))
			drop(cache, i);
		else
			aggregate_sweep(&cached->aggregate, cache->store);
	}
}

uint64_t aggregate_cache_work(const struct aggregate_cache *cache)
{
	return cache->work;
}
