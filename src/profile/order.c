#include "src/profile/order.h"

#include <math.h>

#include "src/profile/labels.h"

static enum field last_field(uint32_t fields)
{
	return (enum field)(31 - __builtin_clz(fields));
}

static union label label_of(struct sorter *sorter, const struct entrant *entrant, enum field field,
                            struct label_buffer *buffer)
{
	const struct entrants *const entrants = sorter->entrants;
	const size_t own = entrants->now.groups->rows.count;
	struct groups *groups;
	struct group *const group = entrant_group(entrants, entrant, &groups);

	if (field == FIELD_SYMBOL && group->name)
		return (union label){ .text = group->name };
	if (field != sorter->field || field_infos[field].is_number)
		return group_label(groups, group, field, buffer);
	if (!sorter->texts)
		sorter->texts = ecalloc(own + (entrants->before.groups ? entrants->before.groups->rows.count : 0) + 1,
		                        sizeof(*sorter->texts));

	const char **const text = &sorter->texts[entrant->now ? entrant->now : own + entrant->before];
	if (!*text)
		*text = group_label(groups, group, field, buffer).text;
	if (*text == buffer->text)
		*text = snapshot_keep_text(entrants->now.snapshot, *text);
	return (union label){ .text = *text };
}

static int compare_labels(struct sorter *sorter, const struct entrant *a, const struct entrant *b, enum field field)
{
	struct label_buffer buffers[2];
	const union label one = label_of(sorter, a, field, &buffers[0]),
			  other = label_of(sorter, b, field, &buffers[1]);

	if (field_infos[field].is_number)
		return COMPARE(one.number, other.number);
	return one.text == other.text ? 0 : strverscmp(one.text, other.text);
}

static int compare_figures(const struct entrants *entrants, const struct entrant *a, const struct entrant *b)
{
	const struct groups *const groups = entrants->now.groups;
	const struct group *const one = entrant_now(entrants, a), *const other = entrant_now(entrants, b);
	int result = COMPARE(other ? group_count(groups, other) : 0, one ? group_count(groups, one) : 0);

	if (!result && (a->before || b->before))
		result = COMPARE(entrant_percent_before(entrants, b), entrant_percent_before(entrants, a));
	if (!result)
		result = COMPARE(other ? other->inclusive : 0, one ? one->inclusive : 0);
	for (size_t i = 0; !result && i < groups->event_count; i++)
		result = COMPARE(other ? other->tallies[i].count : 0, one ? one->tallies[i].count : 0);
	return result;
}

static struct row_id id_of(const struct entrants *entrants, const struct entrant *entrant)
{
	struct groups *groups;
	struct group *const group = entrant_group(entrants, entrant, &groups);

	return group_id(groups, group);
}

/* Of two with the same key. The same way every time, so that rows do not jump about, and the same in a saved profile.
 */
static int break_tie(struct sorter *sorter, const struct entrant *a, const struct entrant *b)
{
	const struct query *const query = &sorter->entrants->now.snapshot->query;
	int result = 0;

	if (a->now == b->now && a->before == b->before)
		return 0;
	if (query->order.kind == BY_FIELD)
		result =
			(query->order.inverted ? -1 : 1) * compare_labels(sorter, a, b, (enum field)query->order.index);
	if (!result && !sorter->has_one_figure)
		result = compare_figures(sorter->entrants, a, b);
	for (uint32_t fields = sorter->fields; !result && fields; fields &= ~BIT(last_field(fields)))
		result = compare_labels(sorter, a, b, last_field(fields));
	if (result)
		return result;

	const struct row_id one = id_of(sorter->entrants, a), other = id_of(sorter->entrants, b);
	for (size_t i = 0; !result && i < KEY_COUNT; i++)
		result = COMPARE(one.parts[i], other.parts[i]);
	return result;
}

size_t sorter_rank(struct sorter *sorter, const struct entrant *entrant)
{
	size_t rank = 0;

	for (size_t i = 0; i < sorter->entrants->all.count; i++) {
		const struct entrant *const other = &sorter->entrants->all.items[i];

		if (other->key == entrant->key)
			entrants_fetch_ahead(sorter->entrants, i, 1);
		rank += other->key == entrant->key ? break_tie(sorter, other, entrant) < 0 : other->key < entrant->key;
	}
	return rank;
}

/* Entrants that are in no order yet among themselves. */
struct heap {
	size_t from, to;
	bool is_tie; /* they all have the same key */
};

static void swap(struct entrant *a, struct entrant *b)
{
	const struct entrant kept = *a;

	*a = *b;
	*b = kept;
}

/* Leaves those that equal the pivot in the middle, and returns where. */
static struct heap divide(struct sorter *sorter, struct heap heap, struct entrant pivot)
{
	struct entrant *const all = sorter->entrants->all.items;

	for (size_t next = heap.from; next < heap.to;) {
		const int result =
			heap.is_tie ? break_tie(sorter, &all[next], &pivot) : COMPARE(all[next].key, pivot.key);

		if (heap.is_tie)
			entrants_fetch_ahead(sorter->entrants, result > 0 ? heap.to : next, result > 0 ? -1 : 1);
		if (result < 0)
			swap(&all[next++], &all[heap.from++]);
		else if (result > 0)
			swap(&all[next], &all[--heap.to]);
		else
			next++;
	}
	return heap;
}

/*
 * A screen wants a few rows of many, mostly at one end. Of some entrants that are drawn by lot, the pivot is the one
 * that should lie just beyond those rows, so that one pass leaves few.
 */
static struct entrant choose_pivot(struct sorter *sorter, struct heap heap, size_t from, size_t to)
{
	enum {
		LOTS = 31,
		FEW = 512
	};
	const struct entrant *const all = sorter->entrants->all.items;
	const size_t count = heap.to - heap.from, lots = count < FEW ? 1 : LOTS;
	const size_t below = minus_or_zero(from, heap.from), above = minus_or_zero(heap.to, to);
	const size_t rank = below + above < count / 2 ? lots / 2
	                    : below < above           ? (count - above) * lots / count + 1
	                                              : minus_or_zero(below * lots / count, 2);
	struct entrant drawn[LOTS];

	for (size_t i = 0; i < lots; i++) {
		drawn[i] = all[heap.from + hash_word(heap.from + i, count) % count];
		for (size_t j = i; j && (heap.is_tie ? break_tie(sorter, &drawn[j], &drawn[j - 1]) < 0
		                                     : drawn[j].key < drawn[j - 1].key);
		     j--)
			swap(&drawn[j], &drawn[j - 1]);
	}
	return drawn[MIN(rank, lots - 1)];
}

void sorter_sort(struct sorter *sorter, size_t from, size_t to)
{
	VECTOR(struct heap) heaps = { 0 };

	for (vector_push(&heaps, (struct heap){ 0, sorter->entrants->all.count, false }); heaps.count;) {
		const struct heap heap = heaps.items[--heaps.count];

		if (heap.to - heap.from < 2 || heap.to <= from || heap.from >= to)
			continue;

		const struct heap equal = divide(sorter, heap, choose_pivot(sorter, heap, from, to));
		vector_push(&heaps, (struct heap){ heap.from, equal.from, heap.is_tie });
		vector_push(&heaps, (struct heap){ equal.to, heap.to, heap.is_tie });
		if (!heap.is_tie)
			vector_push(&heaps, (struct heap){ equal.from, equal.to, true });
	}
	vector_deinit(&heaps);
}

static bool find_shift(const struct snapshot *snapshot, uint32_t id, size_t *place)
{
	*place = id < FIRST_EVENT_SHIFT ? id : SIZE_MAX;
	for (size_t i = 0; i < snapshot->events.count; i++)
		*place = FIRST_EVENT_SHIFT + snapshot->events.items[i].event.id == id ? FIRST_EVENT_SHIFT + i : *place;
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		if (FIRST_METRIC_SHIFT + snapshot->metrics.items[i].id == id && snapshot->metrics.items[i].is_for_rows)
			*place = FIRST_EVENT_SHIFT + snapshot->events.count + i;
	return snapshot->baseline.is_compared && *place != SIZE_MAX &&
	       ((id != INCLUSIVE_SHIFT && id != INCLUSIVE_COST_SHIFT) || snapshot_has_inclusive(snapshot));
}

static bool find_place(const struct snapshot *snapshot, const struct order *order, size_t *place)
{
	if (order->kind == BY_SHIFT && find_shift(snapshot, order->index, place))
		return true;
	for (*place = 0; order->kind == BY_EVENT && *place < snapshot->events.count; ++*place)
		if (snapshot->events.items[*place].event.id == order->index)
			return true;
	for (*place = 0; order->kind == BY_METRIC && *place < snapshot->metrics.count; ++*place)
		if (snapshot->metrics.items[*place].id == order->index && snapshot->metrics.items[*place].is_for_rows)
			return true;
	*place = snapshot->sorting;
	return order->kind == BY_SHARE ||
	       (order->kind == BY_FIELD && keys_fields(snapshot->query.keys) & BIT(order->index)) ||
	       (order->kind == BY_INCLUSIVE && snapshot_has_inclusive(snapshot));
}

/* A change of cost counts by its size, whichever way it goes, and those that may be noise come after all others. */
static double key_of_shift(const struct shift *shifts, size_t place)
{
	const double size = fabs(shifts[place].delta);

	if (place != COST_SHIFT && place != INCLUSIVE_COST_SHIFT)
		return -shifts[place].delta;
	return shifts[place].is_noise ? 1 / (1 + size) : -size;
}

/* Figures run downwards and labels upwards. NAN if it has no value. */
static double key_of(struct sorter *sorter, const struct order *order, const struct entrant *entrant)
{
	const struct group *const group = entrant_now(sorter->entrants, entrant);
	struct label_buffer buffer;
	struct row row;

	switch (order->kind) {
	case BY_FIELD:
		return field_infos[order->index].is_number
		               ? (double)label_of(sorter, entrant, (enum field)order->index, &buffer).number
		               : 0;
	case BY_INCLUSIVE:
		return group ? -(double)group->inclusive : 0;
	case BY_METRIC:
	case BY_SHIFT:
		entrant_figures(sorter->entrants, entrant, &row);
		return order->kind == BY_METRIC ? -row.metrics[sorter->place].value
		                                : key_of_shift(row.shifts, sorter->place);
	default:
		return group ? -(double)group->tallies[sorter->place].count : 0;
	}
}

void sorter_init(struct sorter *sorter, struct entrants *entrants)
{
	struct snapshot *const snapshot = entrants->now.snapshot;
	struct order *const order = &snapshot->query.order;

	_Static_assert(FIRST_METRIC_SHIFT - FIRST_EVENT_SHIFT == MAX_EVENTS, "each event has the id of a shift");

	*sorter = (struct sorter){ .entrants = entrants, .fields = keys_fields(snapshot->query.keys) };
	if (!find_place(snapshot, order, &sorter->place))
		*order = (struct order){ 0 };
	sorter->field = order->kind == BY_FIELD && order->index != FIELD_DSO ? (enum field)order->index
	                                                                     : last_field(sorter->fields | 1);
	sorter->has_one_figure = order->kind == BY_SHARE && snapshot->events.count == 1 && !snapshot->has_stacks &&
	                         !entrants->before.groups;

	/* Rows without a value come last, whichever way the others run. */
	vector_for_each(entrant, &entrants->all) {
		const double key = order->kind == BY_SHARE ? entrant->key : key_of(sorter, order, entrant);

		entrant->key = isnan(key) ? (double)INFINITY : order->inverted ? -key : key;
	}
}

void sorter_deinit(struct sorter *sorter)
{
	free(sorter->texts);
}
