#include "src/profile/timeline.h"

#include <math.h>

static void reading_add(struct reading *sum, const struct reading *more)
{
	sum->count += more->count;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
	sum->lost += more->lost;
}

void account_add(struct account *sum, const struct account *more)
{
	for (size_t i = 0; i < more->events.count; i++) {
		if (i == sum->events.count)
			vector_push(&sum->events, (struct event_account){ 0 });
		reading_add(&sum->events.items[i].reading, &more->events.items[i].reading);
		sum->events.items[i].sampled += more->events.items[i].sampled;
	}
	losses_add(&sum->losses, &more->losses);
	load_add(&sum->load, &more->load);
	sum->has_gap |= more->has_gap;
	sum->folded |= more->folded;
}

void account_deinit(struct account *account)
{
	vector_deinit(&account->events);
	vector_deinit(&account->load);
}

static void slice_deinit(struct slice *slice)
{
	vector_deinit(&slice->cells);
	account_deinit(&slice->account);
}

void timeline_init(struct timeline *timeline, uint64_t step_ns, size_t event_count)
{
	*timeline = (struct timeline){ .step_ns = step_ns, .event_count = event_count };
}

void timeline_deinit(struct timeline *timeline)
{
	vector_for_each(slice, &timeline->slices)
		slice_deinit(slice);
	vector_deinit(&timeline->slices);
}

static void insert_slice(struct timeline *timeline, size_t place, uint64_t from_ns)
{
	struct slice slice = { .from_ns = from_ns, .to_ns = (from_ns / timeline->step_ns + 1) * timeline->step_ns };

	for (size_t i = 0; i < timeline->event_count; i++)
		vector_push(&slice.account.events, (struct event_account){ 0 });
	vector_splice(&timeline->slices, place, 0, &slice, 1);
}

struct slice *timeline_slice(struct timeline *timeline, uint64_t time_ns)
{
	size_t place = timeline->slices.count;
	uint64_t end_ns = MAX(timeline->closed_ns, place ? timeline->slices.items[place - 1].to_ns : 0);

	/* There is always an open slice, for stragglers whose own has been discarded. */
	for (; end_ns <= MAX(time_ns, timeline->closed_ns); end_ns = timeline->slices.items[place++].to_ns)
		insert_slice(timeline, place, end_ns);
	while (place && timeline->slices.items[place - 1].to_ns > time_ns)
		place--;
	return &timeline->slices.items[place];
}

/* An event that had a hardware counter for half the time stands for twice what it saw. */
static void scale(const struct slice *slice, struct cell *cell)
{
	const struct reading *const reading = &slice->account.events.items[cell->key.event].reading;

	if (!reading->running_ns || reading->running_ns >= reading->enabled_ns)
		return;

	const double factor = (double)reading->enabled_ns / (double)reading->running_ns;
	cell->weight.sum = (uint64_t)llround((double)cell->weight.sum * factor);
	cell->weight.squares *= factor * factor;
}

void slice_compact(struct slice *slice)
{
	struct map distinct;

	map_init(&distinct, sizeof(struct cell_key), sizeof(struct cell));
	vector_for_each(cell, &slice->cells) {
		cell->key.image = image_original(cell->key.image);
		weight_add(&((struct cell *)map_insert(&distinct, &cell->key, NULL))->weight, &cell->weight);
	}
	slice->cells.count = 0;
	vector_append(&slice->cells, distinct.entries, distinct.count);
	vector_shrink(&slice->cells);
	slice->distinct = distinct.count;
	map_deinit(&distinct);
}

/* Only when it has doubled, so that the work stays in proportion to what was added. */
static void compact_if_grown(struct slice *slice)
{
	enum {
		FEW = 4096
	};

	if (slice->cells.count > 2 * MAX(slice->distinct, (size_t)FEW))
		slice_compact(slice);
}

void timeline_add(struct timeline *timeline, struct slice *slice, struct cell cell)
{
	if (slice->to_ns <= timeline->closed_ns)
		scale(slice, &cell);
	vector_push(&slice->cells, cell);
	compact_if_grown(slice);
}

/* Several slices close at once only after a stall. They share the readings by their length. */
static void close_slice(struct slice *slice, const struct reading *readings, double share)
{
	for (size_t i = 0; i < slice->account.events.count; i++)
		slice->account.events.items[i].reading = (struct reading){
			.count = (uint64_t)((double)readings[i].count * share),
			.enabled_ns = (uint64_t)((double)readings[i].enabled_ns * share),
			.running_ns = (uint64_t)((double)readings[i].running_ns * share),
		};
	slice_compact(slice);
	vector_for_each(cell, &slice->cells)
		scale(slice, cell);
}

void timeline_close(struct timeline *timeline, uint64_t until_ns, const struct reading *readings,
                    const load_vector *load)
{
	const uint64_t from_ns = timeline->closed_ns;

	if (until_ns <= from_ns)
		return;

	struct slice *const last = timeline_slice(timeline, until_ns - 1);
	load_add(&last->account.load, load);
	for (size_t i = 0; i < timeline->event_count; i++)
		last->account.losses.lost += readings[i].lost;
	if (last->to_ns > until_ns) {
		last->to_ns = until_ns;
		insert_slice(timeline, (size_t)(last - timeline->slices.items) + 1, until_ns);
	}
	vector_for_each(slice, &timeline->slices)
		if (slice->from_ns >= from_ns && slice->to_ns <= until_ns)
			close_slice(slice, readings,
			            (double)(slice->to_ns - slice->from_ns) / (double)(until_ns - from_ns));
	timeline->closed_ns = until_ns;
}

static bool overlaps(const struct keep *keep, uint64_t from_ns, uint64_t to_ns)
{
	return from_ns < keep->to_ns && to_ns > keep->from_ns;
}

static bool is_kept(const struct slice *slice, const struct keep *keeps, size_t count)
{
	while (count--)
		if (overlaps(&keeps[count], slice->from_ns, slice->to_ns))
			return true;
	return false;
}

static bool may_merge(const struct slice *a, const struct slice *b, const struct keep *keeps, size_t count)
{
	for (const struct keep *keep = keeps; keep < keeps + count; keep++)
		if (overlaps(keep, a->from_ns, b->to_ns) &&
		    (a->from_ns < keep->from_ns || b->to_ns > keep->to_ns || b->to_ns - a->from_ns > keep->grain_ns))
			return false;
	return a->to_ns == b->from_ns;
}

static void merge(struct slice *into, const struct slice *next)
{
	into->to_ns = next->to_ns;
	vector_append(&into->cells, next->cells.items, next->cells.count);
	account_add(&into->account, &next->account);
	compact_if_grown(into);
}

void timeline_tidy(struct timeline *timeline, const struct keep *keeps, size_t count)
{
	struct slice *const slices = timeline->slices.items;
	size_t kept = 0;

	vector_for_each(slice, &timeline->slices) {
		const bool closed = slice->to_ns <= timeline->closed_ns;

		if (closed && !is_kept(slice, keeps, count)) {
			slice_deinit(slice);
		} else if (closed && kept && may_merge(&slices[kept - 1], slice, keeps, count)) {
			merge(&slices[kept - 1], slice);
			slice_deinit(slice);
		} else {
			slices[kept++] = *slice;
		}
	}
	timeline->slices.count = kept;
}

void timeline_mark(struct timeline *timeline)
{
	vector_for_each(slice, &timeline->slices) {
		vector_for_each(cell, &slice->cells) {
			cell->key.image = image_original(cell->key.image);
			cell->key.image->in_use = cell->key.actor->in_use = true;
		}
	}
}

size_t timeline_bytes(const struct timeline *timeline)
{
	size_t bytes = 0;

	vector_for_each(slice, &timeline->slices)
		bytes += slice->cells.count * sizeof(struct cell);
	return bytes;
}
