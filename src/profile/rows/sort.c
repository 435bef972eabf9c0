#include "src/profile/rows/sort.h"

#include <math.h>

static enum field last_field(uint32_t fields)
{
	return (enum field)(31 - __builtin_clz(fields));
}

static union label label_of(struct sorter *sorter, const struct candidate *candidate, enum field field,
                            struct label_buffer *buffer)
{
	const struct candidates *const candidates = sorter->candidates;
	const size_t own = candidates->now.aggregate->entries.all.count;
	struct aggregate *aggregate;
	struct aggregate_entry *const entry = candidate_entry(candidates, candidate, &aggregate);

	if (field == FIELD_SYMBOL && entry->name)
		return (union label){ .text = entry->name };
	if (field != sorter->field || field_is_number(field))
		return entry_label(&aggregate->entries, entry, field, buffer);
	if (!sorter->texts)
		sorter->texts = ecalloc(
			own + (candidates->before.aggregate ? candidates->before.aggregate->entries.all.count : 0) + 1,
			sizeof(*sorter->texts));

	const char **const text = &sorter->texts[candidate->now ? candidate->now : own + candidate->before];
	if (!*text)
		*text = entry_label(&aggregate->entries, entry, field, buffer).text;
	if (*text == buffer->text)
		*text = snapshot_copy_text(candidates->now.snapshot, *text);
	return (union label){ .text = *text };
}

static int compare_labels(struct sorter *sorter, const struct candidate *a, const struct candidate *b, enum field field)
{
	struct label_buffer buffers[2];
	const union label one = label_of(sorter, a, field, &buffers[0]),
			  other = label_of(sorter, b, field, &buffers[1]);

	if (field_is_number(field))
		return COMPARE(one.number, other.number);
	return one.text == other.text ? 0 : strverscmp(one.text, other.text);
}

static int compare_values(const struct candidates *candidates, const struct candidate *a, const struct candidate *b)
{
	const struct aggregate *const aggregate = candidates->now.aggregate;
	const struct aggregate_entry *const one = candidate_now(candidates, a), *const other =
											candidate_now(candidates, b);
	int result =
		COMPARE(other ? entry_sort_count(aggregate, other) : 0, one ? entry_sort_count(aggregate, one) : 0);

	if (!result && aggregate->timed_events)
		result = COMPARE(timing_of(other ? other->timing : NULL).figures[TIMING_TOTAL],
		                 timing_of(one ? one->timing : NULL).figures[TIMING_TOTAL]);
	if (!result && (a->before || b->before))
		result = COMPARE(candidate_percent_before(candidates, b), candidate_percent_before(candidates, a));
	if (!result)
		result = COMPARE(other ? other->inclusive : 0, one ? one->inclusive : 0);
	for (size_t i = 0; !result && i < aggregate->event_count; i++)
		result = COMPARE(other ? other->tallies[i].count : 0, one ? one->tallies[i].count : 0);
	return result;
}

static struct row_id id_of(const struct candidates *candidates, const struct candidate *candidate)
{
	struct aggregate *aggregate;
	struct aggregate_entry *const entry = candidate_entry(candidates, candidate, &aggregate);

	return entry_id(&aggregate->entries, entry);
}

/*
 * Compares two candidates that have the same key. The order is total and repeatable, so that rows do not jump between
 * refreshes, and a saved profile sorts the same.
 */
static int break_tie(struct sorter *sorter, const struct candidate *a, const struct candidate *b)
{
	const struct query *const query = &sorter->candidates->now.snapshot->query;
	int result = 0;

	if (a->now == b->now && a->before == b->before)
		return 0;
	if (query->order.kind == BY_FIELD)
		result =
			(query->order.inverted ? -1 : 1) * compare_labels(sorter, a, b, (enum field)query->order.index);
	if (!result && !sorter->has_one_value)
		result = compare_values(sorter->candidates, a, b);
	for (uint32_t fields = sorter->fields; !result && fields; fields &= ~BIT(last_field(fields)))
		result = compare_labels(sorter, a, b, last_field(fields));
	if (result)
		return result;

	const struct row_id one = id_of(sorter->candidates, a), other = id_of(sorter->candidates, b);
	for (size_t i = 0; !result && i < KEY_COUNT; i++)
		result = COMPARE(one.parts[i], other.parts[i]);
	return result;
}

size_t sorter_rank(struct sorter *sorter, const struct candidate *candidate)
{
	size_t rank = 0;

	for (size_t i = 0; i < sorter->candidates->all.count; i++) {
		const struct candidate *const other = &sorter->candidates->all.items[i];

		if (other->key == candidate->key)
			candidates_prefetch(sorter->candidates, i, 1);
		rank += other->key == candidate->key ? break_tie(sorter, other, candidate) < 0
		                                     : other->key < candidate->key;
	}
	return rank;
}

/* A range of candidates that is still to be sorted. */
struct range {
	size_t from, to;
	bool is_tie; /* all of them have the same key */
};

static void swap(struct candidate *a, struct candidate *b)
{
	const struct candidate copy = *a;

	*a = *b;
	*b = copy;
}

/* Partitions the range three ways, and returns the middle part, which equals the pivot. */
static struct range partition(struct sorter *sorter, struct range range, struct candidate pivot)
{
	struct candidate *const all = sorter->candidates->all.items;

	for (size_t next = range.from; next < range.to;) {
		const int result =
			range.is_tie ? break_tie(sorter, &all[next], &pivot) : COMPARE(all[next].key, pivot.key);

		if (range.is_tie)
			candidates_prefetch(sorter->candidates, result > 0 ? range.to : next, result > 0 ? -1 : 1);
		if (result < 0)
			swap(&all[next++], &all[range.from++]);
		else if (result > 0)
			swap(&all[next], &all[--range.to]);
		else
			next++;
	}
	return range;
}

/*
 * The screen wants a few rows of many, mostly at one end. From a random sample of the range, this picks the pivot that
 * should lie just beyond those rows, so that one pass discards most of the rest.
 */
static struct candidate choose_pivot(struct sorter *sorter, struct range range, size_t from, size_t to)
{
	enum {
		SAMPLE_SIZE = 31,
		MIN_FOR_SAMPLING = 512
	};
	const struct candidate *const all = sorter->candidates->all.items;
	const size_t count = range.to - range.from, sample_size = count < MIN_FOR_SAMPLING ? 1 : SAMPLE_SIZE;
	const size_t below = minus_or_zero(from, range.from), above = minus_or_zero(range.to, to);
	const size_t rank = below + above < count / 2 ? sample_size / 2
	                    : below < above           ? (count - above) * sample_size / count + 1
	                                              : minus_or_zero(below * sample_size / count, 2);
	struct candidate sample[SAMPLE_SIZE];

	for (size_t i = 0; i < sample_size; i++) {
		sample[i] = all[range.from + hash_word(range.from + i, count) % count];
		for (size_t j = i; j && (range.is_tie ? break_tie(sorter, &sample[j], &sample[j - 1]) < 0
		                                      : sample[j].key < sample[j - 1].key);
		     j--)
			swap(&sample[j], &sample[j - 1]);
	}
	return sample[MIN(rank, sample_size - 1)];
}

void sorter_sort(struct sorter *sorter, size_t from, size_t to)
{
	VECTOR(struct range) pending = { 0 };

	for (vector_push(&pending, (struct range){ 0, sorter->candidates->all.count, false }); pending.count;) {
		const struct range range = pending.items[--pending.count];

		if (range.to - range.from < 2 || range.to <= from || range.from >= to)
			continue;

		const struct range equal = partition(sorter, range, choose_pivot(sorter, range, from, to));
		vector_push(&pending, (struct range){ range.from, equal.from, range.is_tie });
		vector_push(&pending, (struct range){ equal.to, range.to, range.is_tie });
		if (!range.is_tie)
			vector_push(&pending, (struct range){ equal.from, equal.to, true });
	}
	vector_deinit(&pending);
}

static bool find_delta(const struct snapshot *snapshot, uint32_t id, size_t *column)
{
	*column = id < FIRST_EVENT_DELTA ? id : SIZE_MAX;
	for (size_t i = 0; i < snapshot->events.count; i++)
		*column =
			FIRST_EVENT_DELTA + snapshot->events.items[i].event.id == id ? FIRST_EVENT_DELTA + i : *column;
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		if (FIRST_METRIC_DELTA + snapshot->metrics.items[i].id == id && snapshot->metrics.items[i].is_for_rows)
			*column = FIRST_EVENT_DELTA + snapshot->events.count + i;
	return snapshot->baseline.is_compared && *column != SIZE_MAX &&
	       ((id != INCLUSIVE_DELTA && id != INCLUSIVE_COST_DELTA) || snapshot_has_inclusive(snapshot));
}

/* Finds the index of the column to sort by. Returns false if the snapshot has no such column. */
static bool find_column(const struct snapshot *snapshot, const struct order *order, size_t *column)
{
	if (order->kind == BY_DELTA && find_delta(snapshot, order->index, column))
		return true;
	for (*column = 0; order->kind == BY_EVENT && *column < snapshot->events.count; ++*column)
		if (snapshot->events.items[*column].event.id == order->index)
			return true;
	for (*column = 0; order->kind == BY_METRIC && *column < snapshot->metrics.count; ++*column)
		if (snapshot->metrics.items[*column].id == order->index && snapshot->metrics.items[*column].is_for_rows)
			return true;
	*column = snapshot->sort_index;
	return order->kind == BY_SHARE || (order->kind == BY_TIMING && snapshot->has_timing) ||
	       (order->kind == BY_WAIT && snapshot->query.keys & BIT(KEY_REASON)) ||
	       (order->kind == BY_FIELD && keys_fields(snapshot->query.keys) & BIT(order->index)) ||
	       (order->kind == BY_INCLUSIVE && snapshot_has_inclusive(snapshot));
}

/* A change of cost sorts by its magnitude, and changes that may be noise come after all others. */
static double key_of_delta(const struct delta *deltas, size_t column)
{
	const double size = fabs(deltas[column].change);

	if (column != COST_DELTA && column != INCLUSIVE_COST_DELTA)
		return -deltas[column].change;
	return deltas[column].is_noise ? 1 / (1 + size) : -size;
}

/*
 * Contention comes first, then the waits that may be idleness, then idleness; each by time. A short wait goes further
 * down, so that it hides no long one.
 */
static double key_of_wait(const struct candidates *candidates, const struct candidate *candidate)
{
	const double least_contention = 5, least_percent = 0.5;
	const struct snapshot *const snapshot = candidates->now.snapshot;
	const struct aggregate_entry *const entry = candidate_now(candidates, candidate);
	const double percent = percent_of(entry ? snapshot_waited_ns(snapshot, entry->tallies) : 0,
	                                  snapshot->events.items[snapshot->sort_index].open_ns);
	const enum urgency urgency = candidate_urgency(candidates, candidate);
	const double group = urgency == IS_CONTENTION && percent >= least_contention ? 0
	                     : urgency != IS_IDLE && percent >= least_percent        ? 1
	                                                                             : 2;

	return group + 1 / (2 + percent);
}

/* Returns an ascending key, so measurements are negated. It is NAN if the row has no value. */
static double key_of(struct sorter *sorter, const struct order *order, const struct candidate *candidate)
{
	const struct aggregate_entry *const entry = candidate_now(sorter->candidates, candidate);
	struct label_buffer buffer;
	struct row row;

	switch (order->kind) {
	case BY_FIELD:
		return field_is_number(order->index)
		               ? (double)label_of(sorter, candidate, (enum field)order->index, &buffer).number
		               : 0;
	case BY_INCLUSIVE:
		return entry ? -(double)entry->inclusive : 0;
	case BY_TIMING:
		return entry && entry->timing ? -(double)timing_of(entry->timing).figures[order->index] : (double)NAN;
	case BY_WAIT:
		return key_of_wait(sorter->candidates, candidate);
	case BY_METRIC:
	case BY_DELTA:
		candidate_values(sorter->candidates, candidate, &row);
		return order->kind == BY_METRIC ? -row.metrics[sorter->column].value
		                                : key_of_delta(row.deltas, sorter->column);
	default:
		return entry ? -(double)entry->tallies[sorter->column].count : 0;
	}
}

void sorter_init(struct sorter *sorter, struct candidates *candidates)
{
	struct snapshot *const snapshot = candidates->now.snapshot;
	struct order *const order = &snapshot->query.order;

	_Static_assert(FIRST_METRIC_DELTA - FIRST_EVENT_DELTA == MAX_EVENTS, "each event has the id of a delta");

	*sorter = (struct sorter){ .candidates = candidates, .fields = keys_fields(snapshot->query.keys) };
	if (!find_column(snapshot, order, &sorter->column))
		*order = (struct order){ 0 };
	sorter->field = order->kind == BY_FIELD && order->index != FIELD_DSO ? (enum field)order->index
	                                                                     : last_field(sorter->fields | 1);
	sorter->has_one_value = order->kind == BY_SHARE && snapshot->events.count == 1 && !snapshot->has_stacks &&
	                        !snapshot->has_timing && !candidates->before.aggregate;

	/* Rows without a value come last in both directions. */
	vector_for_each(candidate, &candidates->all) {
		const double key = order->kind == BY_SHARE ? candidate->key : key_of(sorter, order, candidate);

		candidate->key = isnan(key) ? (double)INFINITY : order->inverted ? -key : key;
	}
}

void sorter_deinit(struct sorter *sorter)
{
	free(sorter->texts);
}
