#include "src/profile/compare.h"

#include <math.h>

#include "src/base/map.h"

#define Z_95 1.96

/* The rows that match one of the baseline's: more than one if they differ only in what a name does not tell. */
struct match {
	uint64_t id;
	const struct row *before;
	double percent;
	size_t rows;
};

struct comparer {
	struct snapshot *snapshot;
	const struct snapshot *baseline;
	int32_t events[MAX_EVENTS]; /* the baseline's place for each of ours, or -1 */
};

static bool is_the_same(const struct event *a, const struct event *b)
{
	return strcmp(a->name, b->name) == 0 ||
	       (a->modifiers.levels == b->modifiers.levels &&
	        ((a->generic && a->generic == b->generic) || (event_is_clock(a) && event_is_clock(b))));
}

const struct event *compare_find_event(const event_vector *baseline, const struct event *event)
{
	const struct event *found = events_find_name(baseline, event->name);

	vector_for_each(other, baseline)
		if (!found && is_the_same(other, event))
			found = other;
	return found;
}

static struct shift shift_of(double now, double now_error, double before, double before_error)
{
	return (struct shift){ before, now - before, !(fabs(now - before) > hypot(now_error, before_error)) };
}

static struct shift shift_of_share(const struct comparer *comparer, double now, double before)
{
	return shift_of(now, share_error(now, comparer->snapshot->effective_samples), before,
	                share_error(before, comparer->baseline->effective_samples));
}

/* One sample more or less is always noise, also where there were none. */
static double rate_error(const struct event_summary *summary, const struct tally *tally)
{
	const double usual = (double)summary->total.count / (double)MAX(summary->total.samples, 1);

	return event_is_exact(&summary->event) ? 0
	                                       : Z_95 * summary_rate(summary, 1) * sqrt(tally->squares + usual * usual);
}

static void add_shifts(const struct comparer *comparer, struct row *row, const struct row *before, double part)
{
	static const struct tally none;
	const struct shift unknown = { NAN, NAN, true };
	struct snapshot *const snapshot = comparer->snapshot;
	const struct snapshot *const baseline = comparer->baseline;
	struct shift *shift = snapshot_allocate(
		snapshot, (FIRST_EVENT_SHIFT + snapshot->events.count + snapshot->metrics.count) * sizeof(*shift));

	row->shifts = shift;
	*shift++ = shift_of_share(comparer, row->percent, before ? part * before->percent : 0);
	*shift++ = snapshot->has_stacks && baseline->has_stacks
	                   ? shift_of_share(comparer, row->inclusive, before ? part * before->inclusive : 0)
	                   : unknown;
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const struct event_summary *const ours = &snapshot->events.items[i];
		const struct event_summary *const theirs =
			comparer->events[i] < 0 ? NULL : &baseline->events.items[comparer->events[i]];
		const struct tally *const tally = theirs && before ? &before->tallies[comparer->events[i]] : &none;

		*shift++ =
			!theirs || !theirs->open_ns || !ours->open_ns
				? unknown
				: shift_of(summary_rate(ours, row->tallies[i].count),
		                           rate_error(ours, &row->tallies[i]),
		                           part * summary_rate(theirs, tally->count), part * rate_error(theirs, tally));
	}
	for (size_t i = 0; i < snapshot->metrics.count; i++, shift++) {
		*shift = unknown;
		for (size_t j = 0; before && j < baseline->metrics.count; j++)
			if (baseline->metrics.items[j].id == snapshot->metrics.items[i].id)
				*shift = shift_of(row->metrics[i].value, row->metrics[i].error,
				                  before->metrics[j].value, before->metrics[j].error);
	}
}

static const char *keep_or_null(struct snapshot *snapshot, const char *text)
{
	return text ? snapshot_keep_text(snapshot, text) : NULL;
}

static void add_vanished(const struct comparer *comparer, const struct row *before)
{
	struct snapshot *const snapshot = comparer->snapshot;
	const size_t tallies_size = snapshot->events.count * sizeof(struct tally);
	struct estimate *const estimates = snapshot_allocate(snapshot, snapshot->metrics.count * sizeof(*estimates));
	struct row row = *before;

	for (uint32_t field = 0; field < FIELD_COUNT; field++)
		if (!field_infos[field].is_number)
			row.labels[field].text = keep_or_null(snapshot, row.labels[field].text);
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		estimates[i] = (struct estimate){ NAN, NAN, VERDICT_FINE };
	row.path = keep_or_null(snapshot, row.path);
	row.thread.name = keep_or_null(snapshot, row.thread.name);
	row.dso.name = keep_or_null(snapshot, row.dso.name);
	row.tallies = memset(snapshot_allocate(snapshot, tallies_size), 0, tallies_size);
	row.metrics = estimates;
	row.details = NULL;
	row.percent = row.error = row.inclusive = 0;
	memset(row.trend, 0, sizeof(row.trend));
	add_shifts(comparer, &row, before, 1);
	vector_push(&snapshot->rows, row);
}

/* Rows that match the same one share it as they share their samples now. */
static void compare_rows(const struct comparer *comparer)
{
	struct snapshot *const snapshot = comparer->snapshot;
	struct map matches;

	map_init(&matches, sizeof(uint64_t), sizeof(struct match));
	vector_for_each(before, &comparer->baseline->rows)
		((struct match *)map_insert(&matches, &before->match, NULL))->before = before;
	vector_for_each(row, &snapshot->rows) {
		struct match *const match = map_insert(&matches, &row->match, NULL);

		match->percent += row->percent;
		match->rows++;
	}
	vector_for_each(row, &snapshot->rows) {
		const struct match *const match = map_find(&matches, &row->match);

		add_shifts(comparer, row, match->before,
		           match->percent > 0 ? row->percent / match->percent : 1 / (double)match->rows);
	}
	map_for_each(const struct match, match, &matches)
		if (!match->rows &&
		    (match->before->percent > 0 || (snapshot->has_stacks && match->before->inclusive > 0)))
			add_vanished(comparer, match->before);
	map_deinit(&matches);
}

static void compare_nodes(const struct comparer *comparer)
{
	struct total {
		uint64_t id, count;
	};
	const struct calls *const before = &comparer->baseline->calls;
	struct calls *const calls = &comparer->snapshot->calls;
	struct map totals;

	map_init(&totals, sizeof(uint64_t), sizeof(struct total));
	vector_for_each(node, &before->nodes)
		((struct total *)map_insert(&totals, &node->id, NULL))->count += node->total;
	vector_for_each(node, &calls->nodes) {
		const struct total *const total = map_find(&totals, &node->match);

		node->shift = shift_of_share(comparer, percent_of(node->total, calls->whole),
		                             total ? percent_of(total->count, before->whole) : 0);
	}
	calls->has_shifts = true;
	map_deinit(&totals);
}

void compare_snapshots(struct snapshot *snapshot, const struct snapshot *baseline)
{
	struct comparer comparer = { .snapshot = snapshot, .baseline = baseline };
	event_vector events = { 0 };

	vector_for_each(summary, &baseline->events)
		vector_push(&events, summary->event);
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const struct event *const event = compare_find_event(&events, &snapshot->events.items[i].event);

		comparer.events[i] = event ? (int32_t)(event - events.items) : -1;
	}
	vector_deinit(&events);
	compare_rows(&comparer);
	if (snapshot->calls.nodes.count && snapshot->has_stacks == baseline->has_stacks &&
	    snapshot->query.calls.shape != CALLS_OF_ROWS)
		compare_nodes(&comparer);
	else if (snapshot->calls.nodes.count && !query_wants_rows(&snapshot->query))
		notices_add(&snapshot->notices, NOTICE_BASELINE,
		            "Calls are not compared: only one of the two sides has stacks.");
}
