#include "src/profile/store/timeline.h"

#include <math.h>

void timeline_init(struct timeline *timeline, uint64_t step_ns, uint64_t events)
{
	*timeline = (struct timeline){
		.step_ns = step_ns, .resolution = MAX_RESOLUTION, .open_events = events, .steady_events = events
	};
}

void timeline_set_events(struct timeline *timeline, uint64_t events)
{
	const uint64_t added = events & ~timeline->open_events;

	vector_for_each(slice, &timeline->slices) {
		slice->events &= ~added;
		for (uint32_t id = 0; id < slice->stats.events.count; id++)
			if (added & EVENT_BIT(id))
				slice->stats.events.items[id] = (struct event_stats){ 0 };
	}
	timeline->open_events = events;
	timeline->steady_events &= events;
}

bool timeline_halve_resolution(struct timeline *timeline)
{
	if (timeline->resolution <= MIN_RESOLUTION)
		return false;
	timeline->resolution /= 2;
	return true;
}

struct slice *timeline_restore_slice(struct timeline *timeline, struct span span, uint64_t events)
{
	vector_push(&timeline->slices,
	            (struct slice){ .from_ns = span.from_ns, .to_ns = span.to_ns, .events = events });
	timeline->closed_ns = span.to_ns;
	return &timeline->slices.items[timeline->slices.count - 1];
}

void timeline_skip(struct timeline *timeline)
{
	timeline->steady_events = 0;
}

void timeline_deinit(struct timeline *timeline)
{
	vector_for_each(slice, &timeline->slices)
		slice_deinit(slice);
	vector_deinit(&timeline->slices);
}

static void insert_slice(struct timeline *timeline, size_t index, uint64_t from_ns)
{
	const struct slice slice = { .from_ns = from_ns,
		                     .to_ns = (from_ns / timeline->step_ns + 1) * timeline->step_ns,
		                     .distinct = timeline->usual_cells };

	vector_splice(&timeline->slices, index, 0, &slice, 1);
}

void timeline_catch_up(struct timeline *timeline, uint64_t now)
{
	const size_t count = timeline->slices.count;

	for (uint64_t end_ns = MAX(timeline->closed_ns, count ? timeline->slices.items[count - 1].to_ns : 0);
	     minus_or_zero(now, end_ns) / timeline->resolution >= 2 * timeline->step_ns;) {
		const uint64_t first = end_ns / timeline->step_ns;
		const uint64_t most = (now - end_ns) / timeline->step_ns / (timeline->resolution + 1);
		uint64_t steps = 1;

		while (!(first & steps) && 2 * steps <= most)
			steps *= 2;
		insert_slice(timeline, timeline->slices.count, end_ns);
		end_ns = timeline->slices.items[timeline->slices.count - 1].to_ns = (first + steps) * timeline->step_ns;
	}
}

struct slice *timeline_slice(struct timeline *timeline, uint64_t time_ns)
{
	size_t index = timeline->slices.count;
	uint64_t end_ns = MAX(timeline->closed_ns, index ? timeline->slices.items[index - 1].to_ns : 0);

	/* There is always an open slice, for late samples whose own has been discarded. */
	for (; end_ns <= MAX(time_ns, timeline->closed_ns); end_ns = timeline->slices.items[index++].to_ns)
		insert_slice(timeline, index, end_ns);
	if (timeline->last_found < index && timeline->slices.items[timeline->last_found].to_ns > time_ns)
		index = timeline->last_found;
	while (index && timeline->slices.items[index - 1].to_ns > time_ns)
		index--;
	timeline->last_found = index;
	return &timeline->slices.items[index];
}

static uint64_t take_share(uint64_t *left, double share)
{
	const uint64_t taken = share < 1 ? MIN((uint64_t)((double)*left * share + 0.5), *left) : *left;

	*left -= taken;
	return taken;
}

void timeline_add_losses(struct timeline *timeline, struct span span, struct losses left)
{
	for (uint64_t from_ns = span.from_ns, to_ns = MAX(span.to_ns, from_ns + 1); from_ns < to_ns;) {
		struct slice *const slice = timeline_slice(timeline, from_ns);
		struct losses *const losses = &slice->stats.losses;
		const double share = (double)(slice->to_ns - from_ns) / (double)(to_ns - from_ns);

		losses->lost += take_share(&left.lost, share);
		losses->dropped += take_share(&left.dropped, share);
		for (size_t id = 0; left.throttled && id < MAX_EVENTS; id++) {
			uint64_t throttles = left.throttles[id];

			losses->throttles[id] += (uint32_t)take_share(&throttles, share);
			left.throttles[id] = (uint32_t)throttles;
		}
		losses->throttled += take_share(&left.throttled, share);
		from_ns = slice->to_ns;
	}
}

static void scale(struct cell *cell, double factor)
{
	if (factor <= 1)
		return;
	cell->weight.sum = (uint64_t)llround((double)cell->weight.sum * factor);
	cell->weight.squares *= factor * factor;
}

/* Compacts only when the cell count has doubled, so that the work stays proportional to the cells added. */
static void compact_if_grown(struct slice *slice)
{
	enum {
		FEW = 4096
	};

	if (slice->cells.count > 2 * MAX(slice->distinct, (size_t)FEW))
		slice_compact(slice);
}

bool timeline_add(struct timeline *timeline, struct slice *slice, struct cell *cell)
{
	const bool is_closed = slice->to_ns <= timeline->closed_ns;

	if (is_closed) {
		struct event_stats *const stats = slice_stats_at(&slice->stats, cell->key.event);

		scale(cell, reading_factor(&stats->reading));
		stats->total += cell_is_in_total(cell) ? cell->weight.sum : 0;
	}
	if (!slice->cells.count && !is_closed)
		vector_reserve(&slice->cells, slice->distinct + slice->distinct / 2);
	vector_push(&slice->cells, *cell);
	compact_if_grown(slice);
	return is_closed;
}

/* Several slices close at once only after a stall. They then divide the readings by their length. */
static void close_slice(struct slice *slice, uint64_t events, const struct readings *readings, double share)
{
	slice->events = events;
	for (; events; events &= events - 1) {
		const uint32_t id = (uint32_t)__builtin_ctzll(events);
		const struct reading *const reading = &readings->events[id];

		slice_stats_at(&slice->stats, id)->reading = (struct reading){
			.count = (uint64_t)((double)reading->count * share),
			.enabled_ns = (uint64_t)((double)reading->enabled_ns * share),
			.running_ns = (uint64_t)((double)reading->running_ns * share),
		};
	}
	for (uint32_t id = 0; id < slice->stats.events.count; id++)
		if (!(slice->events & EVENT_BIT(id)))
			slice->stats.events.items[id] = (struct event_stats){ 0 };
	slice_compact(slice);
	vector_for_each(cell, &slice->cells) {
		scale(cell, readings_factor(readings, cell->key.cpu, cell->key.event));
		if (cell_is_in_total(cell))
			slice_stats_at(&slice->stats, cell->key.event)->total += cell->weight.sum;
	}
}

void timeline_close(struct timeline *timeline, uint64_t until_ns, const struct readings *readings,
                    const cpu_load_vector *load)
{
	const uint64_t from_ns = timeline->closed_ns;

	if (until_ns <= from_ns)
		return;

	struct slice *const last = timeline_slice(timeline, until_ns - 1);
	cpu_load_add(&last->stats.load, load);
	if (last->to_ns > until_ns) {
		last->to_ns = until_ns;
		insert_slice(timeline, (size_t)(last - timeline->slices.items) + 1, until_ns);
	}
	vector_for_each(slice, &timeline->slices)
		if (slice->from_ns >= from_ns && slice->to_ns <= until_ns) {
			close_slice(slice, timeline->steady_events, readings,
			            (double)(slice->to_ns - slice->from_ns) / (double)(until_ns - from_ns));
			timeline->usual_cells = slice->cells.count;
		}
	timeline->closed_ns = until_ns;
	timeline->steady_events = timeline->open_events;
}

static bool overlaps(const struct retention *retention, uint64_t from_ns, uint64_t to_ns)
{
	return from_ns < retention->to_ns && to_ns > retention->from_ns;
}

static bool is_kept(const struct slice *slice, const struct retention *retentions, size_t count)
{
	while (count--)
		if (overlaps(&retentions[count], slice->from_ns, slice->to_ns))
			return true;
	return false;
}

bool slice_is_asked_for(const struct slice *slice, const struct retention *retentions, size_t count)
{
	while (count--)
		if (retentions[count].max_slice_ns != GRAIN_BY_AGE &&
		    overlaps(&retentions[count], slice->from_ns, slice->to_ns))
			return true;
	return false;
}

/* Older slices lie on coarser grids, each with twice the step, so that slices merge in pairs and never split. */
static bool is_old_enough(const struct timeline *timeline, const struct retention *retention, uint64_t from_ns,
                          uint64_t to_ns)
{
	const uint64_t age = minus_or_zero(MIN(retention->to_ns, timeline->closed_ns), to_ns) / timeline->step_ns /
	                     timeline->resolution;
	const uint64_t max_slice_ns = timeline->step_ns << (63 - __builtin_clzll(age | 1));

	return age && from_ns / max_slice_ns == (to_ns - 1) / max_slice_ns;
}

static bool may_merge(const struct timeline *timeline, const struct slice *a, const struct slice *b,
                      const struct retention *retentions, size_t count)
{
	for (const struct retention *retention = retentions; retention < retentions + count; retention++)
		if (overlaps(retention, a->from_ns, b->to_ns) &&
		    (a->from_ns < retention->from_ns || b->to_ns > retention->to_ns ||
		     b->to_ns - a->from_ns > retention->max_slice_ns ||
		     (retention->max_slice_ns == GRAIN_BY_AGE &&
		      !is_old_enough(timeline, retention, a->from_ns, b->to_ns))))
			return false;
	return a->to_ns == b->from_ns && a->events == b->events;
}

static void merge(struct slice *into, const struct slice *next)
{
	const bool has_similar_length = 4 * (next->to_ns - next->from_ns) >= into->to_ns - into->from_ns;

	into->to_ns = next->to_ns;
	into->folds = MIN(into->folds, next->folds);
	vector_append(&into->cells, next->cells.items, next->cells.count);
	slice_stats_add(&into->stats, &next->stats);
	(has_similar_length ? slice_compact : compact_if_grown)(into);
}

uint64_t timeline_round_up(const struct timeline *timeline, uint64_t time_ns)
{
	vector_for_each(slice, &timeline->slices)
		if (slice->from_ns < time_ns && time_ns <= slice->to_ns && slice->to_ns <= timeline->closed_ns)
			return slice->to_ns;
	return time_ns;
}

void timeline_tidy(struct timeline *timeline, const struct retention *retentions, size_t count)
{
	struct slice *const slices = timeline->slices.items;
	size_t kept = 0;

	vector_for_each(slice, &timeline->slices) {
		const bool closed = slice->to_ns <= timeline->closed_ns;

		if (closed && !is_kept(slice, retentions, count)) {
			slice_deinit(slice);
		} else if (closed && kept && may_merge(timeline, &slices[kept - 1], slice, retentions, count)) {
			merge(&slices[kept - 1], slice);
			slice_deinit(slice);
		} else {
			slices[kept++] = *slice;
		}
	}
	timeline->slices.count = kept;
}

void timeline_coarsen(struct timeline *timeline, uint64_t step_ns)
{
	struct slice *const slices = timeline->slices.items;
	size_t kept = 0;

	timeline->step_ns = step_ns;
	vector_for_each(slice, &timeline->slices) {
		if (kept && slice->from_ns % step_ns && slice->from_ns != timeline->closed_ns) {
			merge(&slices[kept - 1], slice);
			slice_deinit(slice);
		} else {
			slices[kept++] = *slice;
		}
	}
	timeline->slices.count = kept;
}

size_t timeline_bytes(const struct timeline *timeline)
{
	size_t bytes = 0;

	vector_for_each(slice, &timeline->slices)
		bytes += (slice->to_ns <= timeline->closed_ns ? 2 : 1) * slice->cells.count * sizeof(struct cell) +
		         sizeof(*slice) + slice->stats.load.count * sizeof(struct cpu_time) +
		         slice->stats.events.count * sizeof(struct event_stats);
	return bytes;
}
