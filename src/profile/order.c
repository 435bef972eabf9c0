#include "src/profile/order.h"

#include <math.h>

struct sorter {
	const struct snapshot *snapshot;
	size_t place; /* of the event, the metric or the shift in the snapshot */
};

static int compare_labels(const struct row *a, const struct row *b, uint32_t field)
{
	if (field_infos[field].is_number)
		return COMPARE(a->labels[field].number, b->labels[field].number);
	return a->labels[field].text ? strverscmp(a->labels[field].text, b->labels[field].text) : 0;
}

/* Rows without a value come last, whichever way the others run. */
static int compare_values(double a, double b, int direction)
{
	if (isnan(a) || isnan(b))
		return COMPARE(isnan(a) != 0, isnan(b) != 0);
	return direction * COMPARE(b, a);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sorter *const sorter = context;
	const struct order *const order = &sorter->snapshot->query.order;
	const struct row *const a = left, *const b = right;
	const int direction = order->inverted ? -1 : 1;
	const size_t place = sorter->place;
	int result =
		order->kind == BY_FIELD       ? direction * compare_labels(a, b, order->index)
		: order->kind == BY_INCLUSIVE ? direction * COMPARE(b->inclusive, a->inclusive)
		: order->kind == BY_METRIC ? compare_values(a->metrics[place].value, b->metrics[place].value, direction)
		: order->kind == BY_SHIFT  ? compare_values(a->shifts[place].delta, b->shifts[place].delta, direction)
					   : direction * COMPARE(b->tallies[place].count, a->tallies[place].count);

	/* Ties are broken the same way every time, so that rows do not jump about, and the same in a saved profile. */
	if (!result)
		result = COMPARE(b->percent, a->percent);
	if (!result && a->shifts)
		result = COMPARE(b->shifts[SHARE_SHIFT].before, a->shifts[SHARE_SHIFT].before);
	if (!result)
		result = COMPARE(b->inclusive, a->inclusive);
	for (size_t i = 0; !result && i < sorter->snapshot->events.count; i++)
		result = COMPARE(b->tallies[i].count, a->tallies[i].count);
	for (uint32_t field = FIELD_COUNT; !result && field--;)
		result = compare_labels(a, b, field);
	for (size_t i = 0; !result && i < KEY_COUNT; i++)
		result = COMPARE(a->id.parts[i], b->id.parts[i]);
	return result;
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
	       (id != INCLUSIVE_SHIFT || snapshot_has_inclusive(snapshot));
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
	return order->kind == BY_SHARE || order->kind == BY_FIELD ||
	       (order->kind == BY_INCLUSIVE && snapshot_has_inclusive(snapshot));
}

void order_rows(struct snapshot *snapshot)
{
	struct sorter sorter = { .snapshot = snapshot };

	_Static_assert(FIRST_METRIC_SHIFT - FIRST_EVENT_SHIFT == MAX_EVENTS, "each event has the id of a shift");

	if (!find_place(snapshot, &snapshot->query.order, &sorter.place))
		snapshot->query.order = (struct order){ 0 };
	if (snapshot->rows.count)
		qsort_r(snapshot->rows.items, snapshot->rows.count, sizeof(struct row), compare_rows, &sorter);
}
