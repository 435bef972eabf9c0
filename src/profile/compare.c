#include "src/profile/compare.h"

#include <math.h>

#include "src/base/map.h"

#define Z_95 1.96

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

static struct shift shift_of_share(const struct comparison *comparison, double now, double before)
{
	return shift_of(now, share_error(now, comparison->snapshot->effective_samples), before,
	                share_error(before, comparison->baseline->effective_samples));
}

/* One sample more or less is always noise, also where there were none. */
static double rate_error(const struct event_summary *summary, const struct tally *tally)
{
	const double usual = (double)summary->total.count / (double)MAX(summary->total.samples, 1);

	return event_is_exact(&summary->event) ? 0
	                                       : Z_95 * summary_rate(summary, 1) * sqrt(tally->squares + usual * usual);
}

void compare_row(const struct comparison *comparison, const struct row *row, const struct row *before, double part,
                 struct shift *shifts)
{
	static const struct tally none;
	const struct shift unknown = { NAN, NAN, true };
	const struct snapshot *const snapshot = comparison->snapshot, *const baseline = comparison->baseline;
	struct shift *shift = shifts;

	*shift++ = shift_of_share(comparison, row->percent, before ? part * before->percent : 0);
	*shift++ = snapshot->has_stacks && baseline->has_stacks
	                   ? shift_of_share(comparison, row->inclusive, before ? part * before->inclusive : 0)
	                   : unknown;
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const struct event_summary *const ours = &snapshot->events.items[i];
		const struct event_summary *const theirs =
			comparison->events[i] < 0 ? NULL : &baseline->events.items[comparison->events[i]];
		const struct tally *const tally = theirs && before ? &before->tallies[comparison->events[i]] : &none;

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

static void compare_nodes(const struct comparison *comparison, struct calls *calls)
{
	struct total {
		uint64_t id, count;
	};
	const struct calls *const before = &comparison->baseline->calls;

	struct map totals;

	map_init(&totals, sizeof(uint64_t), sizeof(struct total));
	vector_for_each(node, &before->nodes)
		((struct total *)map_insert(&totals, &node->id, NULL))->count += node->total;
	vector_for_each(node, &calls->nodes) {
		const struct total *const total = map_find(&totals, &node->match);

		node->shift = shift_of_share(comparison, percent_of(node->total, calls->whole),
		                             total ? percent_of(total->count, before->whole) : 0);
	}
	calls->has_shifts = true;
	map_deinit(&totals);
}

void compare_events(const struct snapshot *snapshot, const struct snapshot *baseline, int32_t places[MAX_EVENTS])
{
	event_vector events = { 0 };

	vector_for_each(summary, &baseline->events)
		vector_push(&events, summary->event);
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const struct event *const event = compare_find_event(&events, &snapshot->events.items[i].event);

		places[i] = event ? (int32_t)(event - events.items) : -1;
	}
	vector_deinit(&events);
}

void compare_calls(struct snapshot *snapshot, const struct snapshot *baseline)
{
	if (snapshot->calls.nodes.count && snapshot->has_stacks == baseline->has_stacks &&
	    snapshot->query.calls.shape != CALLS_OF_ROWS)
		compare_nodes(&(struct comparison){ snapshot, baseline, NULL }, &snapshot->calls);
	else if (snapshot->calls.nodes.count && !query_wants_rows(&snapshot->query))
		notices_add(&snapshot->notices, NOTICE_BASELINE,
		            "Calls are not compared: only one of the two sides has stacks.");
}
