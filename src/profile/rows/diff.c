#include "src/profile/rows/diff.h"

#include <math.h>

#define Z_95 1.96

static bool is_same_event(const struct event *a, const struct event *b)
{
	return strcmp(a->name, b->name) == 0 ||
	       (a->modifiers.levels == b->modifiers.levels &&
	        ((a->generic && a->generic == b->generic) || (event_is_clock(a) && event_is_clock(b))));
}

const struct event *diff_find_event(const event_vector *baseline, const struct event *event)
{
	const struct event *found = events_find_name(baseline, event->name);

	vector_for_each(other, baseline)
		if (!found && is_same_event(other, event))
			found = other;
	return found;
}

static struct delta delta_of(double now, double now_error, double before, double before_error)
{
	return (struct delta){ before, now - before, !(fabs(now - before) > hypot(now_error, before_error)) };
}

static struct delta delta_of_share(const struct comparison *comparison, double now, double before)
{
	return delta_of(now, share_error(comparison->snapshot, now), before, share_error(comparison->baseline, before));
}

/* Returns half the 95% interval of a count. One sample more or less is always noise, even if there were none. */
static double count_error(const struct event_summary *summary, double squares)
{
	const double typical_period = summary->total.count ? summary->total.squares / (double)summary->total.count : 0;

	return event_is_exact(&summary->event) ? 0 : Z_95 * sqrt(squares + typical_period * typical_period);
}

static double rate_error(const struct event_summary *summary, const struct tally *tally)
{
	return summary_rate(summary, 1) * (count_error(summary, tally->squares) + summary->bias);
}

struct cost {
	double value, error;
};

/*
 * Returns the cost of this percent of a snapshot's zoom. `is_all` says that it is the whole target, whose total the
 * bias between rows does not affect.
 */
static struct cost cost_of(const struct comparison *comparison, const struct snapshot *snapshot, double percent,
                           bool is_all)
{
	const struct event_summary *const summary = &snapshot->events.items[snapshot->sort_index];
	const double unit = comparison->snapshot->baseline.compares_totals ? event_amount(&summary->event, 1)
	                                                                   : summary_rate(summary, 1);
	const double count = (double)snapshot->zoom_count * percent / 100;
	const double squares = snapshot->effective_samples > 0
	                               ? count * (double)snapshot->zoom_count / snapshot->effective_samples
	                               : 0;

	return (struct cost){ unit * count,
		              unit * (count_error(summary, squares) + (is_all ? summary->lost : summary->bias)) };
}

static struct delta delta_of_cost(const struct comparison *comparison, double now_percent, double before_percent,
                                  bool is_all)
{
	const struct cost now = cost_of(comparison, comparison->snapshot, now_percent, is_all),
			  before = cost_of(comparison, comparison->baseline, before_percent, is_all);

	return delta_of(now.value, now.error, before.value, before.error);
}

void diff_totals(struct snapshot *snapshot, const struct snapshot *baseline)
{
	const struct zoom *const zoom = &snapshot->query.zoom;

	snapshot->baseline.cost = delta_of_cost(&(struct comparison){ snapshot, baseline, NULL }, 100, 100,
	                                        !zoom->keys && !zoom->kernel_only);
}

void diff_row(const struct comparison *comparison, const struct row *row, const struct row *before, double fraction,
              struct delta *deltas)
{
	static const struct tally none;
	const struct delta unknown = { NAN, NAN, true };
	const struct snapshot *const snapshot = comparison->snapshot, *const baseline = comparison->baseline;
	const double own = before ? fraction * before->percent : 0,
		     inclusive = before ? fraction * before->inclusive : 0;
	const bool has_stacks = snapshot->has_stacks && baseline->has_stacks;
	struct delta *delta = deltas + FIRST_EVENT_DELTA;

	deltas[SHARE_DELTA] = delta_of_share(comparison, row->percent, own);
	deltas[COST_DELTA] = delta_of_cost(comparison, row->percent, own, false);
	deltas[INCLUSIVE_DELTA] = has_stacks ? delta_of_share(comparison, row->inclusive, inclusive) : unknown;
	deltas[INCLUSIVE_COST_DELTA] =
		has_stacks ? delta_of_cost(comparison, row->inclusive, inclusive, false) : unknown;
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const struct event_summary *const ours = &snapshot->events.items[i];
		const struct event_summary *const theirs =
			comparison->events[i] < 0 ? NULL : &baseline->events.items[comparison->events[i]];
		const struct tally *const tally = theirs && before ? &before->tallies[comparison->events[i]] : &none;

		*delta++ = !theirs || !theirs->open_ns || !ours->open_ns
		                   ? unknown
		                   : delta_of(summary_rate(ours, row->tallies[i].count),
		                              rate_error(ours, &row->tallies[i]),
		                              fraction * summary_rate(theirs, tally->count),
		                              fraction * rate_error(theirs, tally));
	}
	for (size_t i = 0; i < snapshot->metrics.count; i++, delta++) {
		*delta = unknown;
		for (size_t j = 0; before && j < baseline->metrics.count; j++)
			if (baseline->metrics.items[j].id == snapshot->metrics.items[i].id)
				*delta = delta_of(row->metrics[i].value, row->metrics[i].error,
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
		const struct total *const total = map_find(&totals, &node->baseline_id);

		node->delta = delta_of_cost(comparison, percent_of(node->total, calls->whole),
		                            total ? percent_of(total->count, before->whole) : 0, false);
	}
	calls->has_deltas = true;
	map_deinit(&totals);
}

/* Appends the baseline's paths to the snapshot's. The output format merges paths that have the same names. */
static void append_paths(struct snapshot *snapshot, const struct snapshot *baseline)
{
	const struct event_summary *const ours = &snapshot->events.items[snapshot->sort_index];
	const double scale =
		snapshot->baseline.compares_totals
			? 1
			: (double)ours->open_ns / (double)baseline->events.items[baseline->sort_index].open_ns;
	struct calls *const calls = &snapshot->calls;
	const uint32_t first_callee = (uint32_t)calls->callees.count, first_step = (uint32_t)calls->steps.count;

	vector_for_each(callee, &baseline->calls.callees) {
		struct callee copy = *callee;

		copy.symbol = snapshot_copy_text(snapshot, callee->symbol);
		copy.dso = snapshot_copy_text(snapshot, callee->dso);
		vector_push(&calls->callees, copy);
	}
	vector_for_each(step, &baseline->calls.steps)
		vector_push(&calls->steps, first_callee + *step);
	vector_for_each(path, &baseline->calls.paths)
		vector_push(&calls->paths, (struct path){ first_step + path->start, path->length, 0,
		                                          (uint64_t)fmin((double)path->count * scale + 0.5, 0x1p62) });
	calls->has_deltas = true;
}

void diff_events(const struct snapshot *snapshot, const struct snapshot *baseline, int32_t indexes[MAX_EVENTS])
{
	event_vector events = { 0 };

	vector_for_each(summary, &baseline->events)
		vector_push(&events, summary->event);
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const struct event *const event = diff_find_event(&events, &snapshot->events.items[i].event);

		indexes[i] = event ? (int32_t)(event - events.items) : -1;
	}
	vector_deinit(&events);
}

void diff_calls(struct snapshot *snapshot, const struct snapshot *baseline)
{
	if (query_wants_rows(&snapshot->query))
		return;
	if (snapshot->has_stacks != baseline->has_stacks)
		notices_add(&snapshot->notices, NOTICE_BASELINE,
		            "Calls are not compared: only one of the two sides has stacks.");
	else if (snapshot->query.calls.shape == CALLS_PATHS)
		append_paths(snapshot, baseline);
	else
		compare_nodes(&(struct comparison){ snapshot, baseline, NULL }, &snapshot->calls);
}
