#include "src/profile/aggregate/cache.h"

/* A view that the user has left is kept this long for coming back to. */
#define LINGER_NS (10 * SECOND)

struct kept_groups {
	struct aggregate aggregate;
	uint64_t renamings; /* of the DSOs, when the cells were counted */
	uint64_t asked_ns;  /* by the profile's time */
};

struct aggregate_cache {
	VECTOR(struct kept_groups *) kept; /* the last was asked for last */
	uint64_t work;
};

struct aggregate_cache *aggregate_cache_create(void)
{
	return ecalloc(1, sizeof(struct aggregate_cache));
}

static void drop(struct aggregate_cache *aggregate_cache, size_t index)
{
	aggregate_deinit(&aggregate_cache->kept.items[index]->aggregate);
	free(aggregate_cache->kept.items[index]);
	vector_splice(&aggregate_cache->kept, index, 1, NULL, 0);
}

void aggregate_cache_clear(struct aggregate_cache *aggregate_cache)
{
	while (aggregate_cache->kept.count)
		drop(aggregate_cache, 0);
}

void aggregate_cache_destroy(struct aggregate_cache *aggregate_cache)
{
	aggregate_cache_clear(aggregate_cache);
	vector_deinit(&aggregate_cache->kept);
	free(aggregate_cache);
}

void aggregate_cache_forget(struct aggregate_cache *aggregate_cache, const struct slice *slice)
{
	for (size_t i = aggregate_cache->kept.count; i--;)
		if (slice_is_in(slice, aggregate_window(&aggregate_cache->kept.items[i]->aggregate)))
			drop(aggregate_cache, i);
}

/* A cell can be taken out only if it comes to the same row as when it was added. */
static bool is_sound(const struct profile *profile, const struct kept_groups *kept)
{
	return !kept->aggregate.is_spoilt && kept->renamings == dso_cache_renamings(profile->dsos);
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
		aggregate_cut_trend(aggregate, kept, minus_or_zero(window.to_ns, 1) / timeline->step_ns);
	return kept;
}

/* From the window that they have to this one. New groups have the window {0, 0}. */
static void move(struct aggregate_cache *aggregate_cache, const struct timeline *timeline, struct aggregate *aggregate,
                 struct span window)
{
	const struct span old = aggregate_window(aggregate);
	const struct steps kept = keep_trend(timeline, aggregate, window);

	aggregate_set_window(aggregate, window);
	aggregate->is_spoilt |= window.to_ns > timeline->closed_ns;
	vector_for_each(slice, &timeline->slices) {
		const uint64_t step = slice->from_ns / timeline->step_ns;
		const bool was_in = slice_is_in(slice, old), is_in = slice_is_in(slice, window);
		const bool is_in_trend = slice->to_ns <= old.to_ns && step >= kept.first && step < kept.end;

		if (was_in != is_in) {
			aggregate_count(aggregate, slice, slice->cells.items, slice->cells.count,
			                was_in        ? COUNT_OUT
			                : is_in_trend ? COUNT_IN_WINDOW
			                              : COUNT_IN);
			aggregate_cache->work += slice->cells.count;
		}
		if (!is_in_trend && slice->to_ns <= window.to_ns && (was_in || !is_in))
			aggregate_count(aggregate, slice, slice->cells.items, slice->cells.count, COUNT_IN_TREND);
	}
}

/* Takes them off the list. NULL if there are none that can be moved to the window. */
static struct kept_groups *carry_on(const struct profile *profile, const struct query *query, struct span window)
{
	struct aggregate_cache *const aggregate_cache = profile->aggregate_cache;

	for (size_t i = aggregate_cache->kept.count; i--;) {
		struct kept_groups *const kept = aggregate_cache->kept.items[i];

		if (!has_same_groups(&kept->aggregate.query, query))
			continue;
		if (is_sound(profile, kept) && can_move(&profile->timeline, &kept->aggregate, window)) {
			move(aggregate_cache, &profile->timeline, &kept->aggregate, window);
			if (!kept->aggregate.is_spoilt) {
				vector_splice(&aggregate_cache->kept, i, 1, NULL, 0);
				return kept;
			}
		}
		drop(aggregate_cache, i);
	}
	return NULL;
}

struct aggregate *aggregate_cache_get(const struct profile *profile, const struct query *query, struct span window)
{
	struct aggregate_cache *const aggregate_cache = profile->aggregate_cache;
	struct kept_groups *kept = carry_on(profile, query, window);

	if (aggregate_cache->kept.count == MAX_CACHED_AGGREGATES)
		drop(aggregate_cache, 0);
	if (!kept) {
		kept = ecalloc(1, sizeof(*kept));
		kept->renamings = dso_cache_renamings(profile->dsos);
		aggregate_init(&kept->aggregate, profile, query, window);
		move(aggregate_cache, &profile->timeline, &kept->aggregate, window);
	}
	kept->asked_ns = profile->time_ns;
	vector_push(&aggregate_cache->kept, kept);
	return &kept->aggregate;
}

void aggregate_cache_add_late_cell(const struct profile *profile, const struct slice *slice, const struct cell *cell)
{
	vector_for_each(kept, &profile->aggregate_cache->kept) {
		struct aggregate *const aggregate = &(*kept)->aggregate;

		if (slice->to_ns <= aggregate->to_ns && is_sound(profile, *kept))
			aggregate_count(aggregate, slice, cell, 1,
			                slice->to_ns > aggregate->from_ns ? COUNT_IN : COUNT_IN_TREND);
	}
}

size_t aggregate_cache_retentions(const struct aggregate_cache *aggregate_cache,
                                  struct retention retentions[MAX_CACHED_AGGREGATES])
{
	vector_for_each(kept, &aggregate_cache->kept)
		*retentions++ = (struct retention){ (*kept)->aggregate.from_ns, (*kept)->aggregate.to_ns, NEVER };
	return aggregate_cache->kept.count;
}

void aggregate_cache_sweep(const struct profile *profile)
{
	struct aggregate_cache *const aggregate_cache = profile->aggregate_cache;
	const uint64_t last_ns = aggregate_cache->kept.count
	                                 ? aggregate_cache->kept.items[aggregate_cache->kept.count - 1]->asked_ns
	                                 : 0;

	for (size_t i = aggregate_cache->kept.count; i--;) {
		struct kept_groups *const kept = aggregate_cache->kept.items[i];

		if (!is_sound(profile, kept) ||
		    (kept->asked_ns < last_ns && kept->asked_ns + LINGER_NS < profile->time_ns))
			drop(aggregate_cache, i);
		else
			aggregate_sweep(&kept->aggregate);
	}
}

uint64_t aggregate_cache_work(const struct aggregate_cache *aggregate_cache)
{
	return aggregate_cache->work;
}
