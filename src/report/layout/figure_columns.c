#include "src/report/layout/figure_columns.h"

#include <math.h>

#include "src/base/text.h"

enum {
	COST_CHANGE_WIDTH = 8,
	LEADING_METRICS = 2
};

static bool is_sorted_by(const struct snapshot *snapshot, const struct metric_summary *metric)
{
	const struct order *const order = &snapshot->query.order;

	return (order->kind == BY_METRIC && order->index == metric->id) ||
	       (order->kind == BY_DELTA && order->index == FIRST_METRIC_DELTA + metric->id);
}

/* Rows by process leave the ratios of software events, which are mostly blank there, to the details. */
static bool has_column(const struct snapshot *snapshot, const struct metric_summary *metric)
{
	return metric->is_for_rows &&
	       (is_sorted_by(snapshot, metric) ||
	        (!metric->is_minor && (metric->is_asked || metric->is_for_code || !metric->help ||
	                               !(layout_shown_fields(snapshot) & FIELDS_OF_PROCESS))));
}

static void add_metrics(struct layout *layout)
{
	const struct snapshot *const snapshot = layout->snapshot;
	size_t count = 0;

	if (snapshot_rows_have_topdown(snapshot)) {
		layout_add_column(layout, COLUMN_TOPDOWN, 0, 0, NULL);
		layout_add_column(layout, COLUMN_BOTTLENECK, 0, 0, NULL);
	}
	for (uint32_t i = 0; i < snapshot->metrics.count; i++) {
		const struct metric_summary *const metric = &snapshot->metrics.items[i];

		if (!has_column(snapshot, metric))
			continue;

		struct column *const column = layout_add_column(layout, COLUMN_METRIC, i, metric->id, metric->title);
		if (metric->is_topdown)
			continue;
		if (metric->is_asked || count < LEADING_METRICS)
			column->rank = metric->is_asked ? RANK_ASKED_METRIC : RANK_LEADING_METRIC;
		count++;
	}
}

/* Rows by cause have the samples of only the sort event, or of both wait events. */
static bool is_by_cause(const struct snapshot *snapshot)
{
	return (snapshot->query.keys | snapshot->query.zoom.keys) & KEYS_CAUSE;
}

/* Adds the columns of time on and off a CPU. They share one unit: 100 is one thread for the whole window. */
static void add_times(struct layout *layout)
{
	const struct snapshot *const snapshot = layout->snapshot;

	if (query_sample_attr(&snapshot->query) || snapshot->query.keys & BIT(KEY_REASON))
		return;
	if (snapshot->clock_index >= 0 && !is_by_cause(snapshot))
		layout_add_column(layout, COLUMN_CPU, (uint32_t)snapshot->clock_index,
		                  snapshot->events.items[snapshot->clock_index].event.id, NULL);
	for (uint32_t i = 0; i < snapshot->events.count; i++) {
		const struct event *const event = &snapshot->events.items[i].event;
		AUTO_FREE char *title = easprintf("%s%%", event_title(event));

		if (is_by_cause(snapshot) ? event_is_wait(event) && event_is_wait(snapshot_sort_event(snapshot))
		                          : event_counts_time(event) && !event_is_clock(event))
			layout_add_column(layout, COLUMN_CPU, i, event->id, title)->rank =
				event->role == ROLE_COMPANION ? RANK_LEADING_METRIC : RANK_CPU;
	}
}

static void add_timing(struct layout *layout)
{
	static const struct {
		const char *title;
		enum column_rank rank; /* in rows by cause */
		bool is_for_waits;
	} figures[TIMING_FIGURES] = {
		[TIMING_COUNT] = { "Count", RANK_CPU, true },
		[TIMING_ERRORS] = { "Errors", RANK_CPU, false },
		[TIMING_TOTAL] = { "Time", RANK_ASKED_METRIC, false },
		[TIMING_MEAN] = { "Mean", RANK_ASKED_METRIC, true },
		[TIMING_P99] = { "p99", RANK_ERROR, true },
		[TIMING_MAX] = { "Max", RANK_LEADING_METRIC, true },
	};
	const struct snapshot *const snapshot = layout->snapshot;
	const bool is_of_calls = event_is_syscalls(snapshot_sort_event(snapshot));

	for (uint32_t i = 0; snapshot->has_timing && i < TIMING_FIGURES; i++)
		if (is_of_calls || figures[i].is_for_waits)
			layout_add_column(layout, COLUMN_TIMING, i, i, figures[i].title)->rank =
				(int32_t)(is_by_cause(snapshot) || is_of_calls ? figures[i].rank : RANK_EVENT);
}

static void add_details(struct layout *layout)
{
	const struct mem_branch_stats *const details = &layout->snapshot->mem_branch;

	if (details->timed)
		layout_add_column(layout, COLUMN_LATENCY, 0, 0, NULL);
	if (mem_branch_stats_with_level(details))
		layout_add_column(layout, COLUMN_LEVELS, 0, 0, NULL);
	if (!isnan(mem_branch_stats_mispredicted(details)))
		layout_add_column(layout, COLUMN_MISPREDICTED, 0, 0, NULL);
}

/* Whether an event gets a rate column. Sampled branch records cover too few of all branches to give a rate. */
static bool has_rate(const struct snapshot *snapshot, const struct event *event)
{
	const enum sample_attr_kind needed = query_sample_attr(&snapshot->query);

	if (event_computed(event) || is_by_cause(snapshot))
		return event_is_syscalls(event) && (!is_by_cause(snapshot) || event == snapshot_sort_event(snapshot));
	return !event->counts_only && (event->sample_attr != SAMPLE_ATTR_BRANCH || event->is_traced) &&
	       (!needed || event->sample_attr == needed);
}

/* The title of the states is their legend. */
static void add_trend(struct layout *layout)
{
	const char *const *const glyphs = layout->glyphs->states;
	struct column *const column =
		layout_add_column(layout, layout->snapshot->has_states ? COLUMN_STATES : COLUMN_TREND, 0, 0, NULL);

	if (layout->snapshot->has_states)
		snprintf(column->title, sizeof(column->title), "%srun %squeue %sblock", glyphs[TASK_RUNS],
		         glyphs[TASK_IS_QUEUED], glyphs[TASK_IS_BLOCKED]);
}

static void add_plain_figures(struct layout *layout)
{
	enum {
		TRACED_COUNT_WIDTH = 11
	};
	const struct snapshot *const snapshot = layout->snapshot;
	const bool on_screen = snapshot->query.is_interactive;
	const bool has_inclusive = snapshot_has_inclusive(snapshot) && !snapshot->query.hides_callers;
	const bool has_causes = snapshot->query.keys & KEYS_CAUSE;

	if (snapshot->query.keys & BIT(KEY_REASON))
		layout_add_column(layout, COLUMN_WAIT, 0, 0, NULL);
	layout_add_column(layout, COLUMN_SHARE, 0, 0, has_inclusive ? "Self" : NULL)->rank =
		has_causes ? RANK_EVENT : RANK_ALWAYS;
	if (!event_is_exact(&snapshot->events.items[snapshot->sort_index].event) && !snapshot->baseline.is_compared)
		layout_add_column(layout, COLUMN_ERROR, 0, 0, layout->glyphs->plus_minus);
	if (on_screen && !has_causes)
		layout_add_column(layout, COLUMN_BAR, 0, 0, NULL);
	if (has_inclusive)
		layout_add_column(layout, COLUMN_INCLUSIVE, 0, 0, NULL);
	add_times(layout);
	add_timing(layout);
	add_details(layout);
	if (on_screen)
		add_metrics(layout);
	if (snapshot_sort_event(snapshot)->is_traced)
		layout_add_column(layout, COLUMN_SAMPLES, 0, 0, "Count")->width = TRACED_COUNT_WIDTH;
	else if (!snapshot_sort_event(snapshot)->has_no_samples && !snapshot->has_timing)
		layout_add_column(layout, COLUMN_SAMPLES, 0, 0, NULL);
	for (uint32_t i = 0; i < snapshot->events.count; i++) {
		const struct event *const event = &snapshot->events.items[i].event;
		AUTO_FREE char *title = easprintf("%s%s", event_title(event), event->is_amount ? "" : "/s");

		if ((int32_t)i != snapshot->clock_index && snapshot_shows_event(snapshot, i) &&
		    has_rate(snapshot, event))
			layout_add_column(layout, COLUMN_EVENT, i, event->id, title);
	}
	if (on_screen && snapshot_has_time(snapshot))
		add_trend(layout);
	if (!on_screen)
		add_metrics(layout);
}

/* Returns whether the column's figure is compared with the baseline, and sets the index and id of its delta column. */
static bool find_delta(const struct layout *layout, const struct column *column, struct column *delta)
{
	const uint32_t events = (uint32_t)layout->snapshot->events.count;
	const bool is_of_event = column->kind == COLUMN_CPU || column->kind == COLUMN_EVENT;

	delta->index = is_of_event                     ? FIRST_EVENT_DELTA + column->index
	               : column->kind == COLUMN_METRIC ? FIRST_EVENT_DELTA + events + column->index
	               : column->kind == COLUMN_SHARE  ? SHARE_DELTA
	                                               : INCLUSIVE_COST_DELTA;
	delta->id = is_of_event                     ? FIRST_EVENT_DELTA + column->id
	            : column->kind == COLUMN_METRIC ? FIRST_METRIC_DELTA + column->id
	                                            : delta->index;
	return is_of_event || column->kind == COLUMN_METRIC || column->kind == COLUMN_SHARE ||
	       column->kind == COLUMN_INCLUSIVE;
}

static void add_cost(struct layout *layout)
{
	const char *const title = layout->snapshot->baseline.compares_totals ? "Cost" : "Cost/s";
	AUTO_FREE char *change = easprintf("%s%s", layout->glyphs->delta, title),
		       *relative = easprintf("%s%%", layout->glyphs->delta);

	layout_add_column(layout, COLUMN_COST, COST_DELTA, 0, title);
	layout_add_column(layout, COLUMN_DELTA, COST_DELTA, COST_DELTA, change)->width = COST_CHANGE_WIDTH;
	layout_add_column(layout, COLUMN_RELATIVE, COST_DELTA, 0, relative);
}

/*
 * Inserts a delta column after each figure. The deltas of cost are dropped last, because a share also rises when other
 * rows get cheaper.
 */
static void add_deltas(struct layout *layout)
{
	__typeof__(layout->columns) plain = layout->columns;
	struct column delta;

	layout->columns = (__typeof__(plain)){ 0 };
	vector_for_each(column, &plain) {
		AUTO_FREE char *title = easprintf("%s%s", layout->glyphs->delta,
		                                  column->kind == COLUMN_SHARE ? "Share" : column->title);

		vector_push(&layout->columns, *column);
		if (!find_delta(layout, column, &delta))
			continue;
		if (column->kind == COLUMN_SHARE)
			layout_add_column(layout, COLUMN_BEFORE, 0, 0, NULL);

		struct column *const change = layout_add_column(layout, COLUMN_DELTA, delta.index, delta.id, title);
		const bool is_like_cost = column->kind == COLUMN_CPU && column->index == layout->snapshot->sort_index;
		change->rank = column->kind == COLUMN_SHARE || is_like_cost ? RANK_EVENT
		               : column->kind == COLUMN_INCLUSIVE           ? RANK_CPU
		                                                            : column->rank;
		change->width = column->kind == COLUMN_INCLUSIVE ? COST_CHANGE_WIDTH : change->width;
		if (is_like_cost)
			change[-1].rank = RANK_METRIC;
		if (column->kind == COLUMN_SHARE)
			add_cost(layout);
	}
	vector_deinit(&plain);
}

/* Whether the column has the sort event's own amount: its cost, its count of calls, its time or its rate. */
static bool is_of_sort_event(const struct snapshot *snapshot, const struct column *column)
{
	if (snapshot->baseline.is_compared)
		return column->kind == COLUMN_COST;
	if (snapshot->has_timing && event_is_syscalls(snapshot_sort_event(snapshot)))
		return column->kind == COLUMN_TIMING && column->index == TIMING_COUNT;
	return (column->kind == COLUMN_CPU || column->kind == COLUMN_EVENT) && column->index == snapshot->sort_index;
}

void layout_add_figures(struct layout *layout)
{
	add_plain_figures(layout);
	if (layout->snapshot->baseline.is_compared)
		add_deltas(layout);
	vector_for_each(column, &layout->columns)
		if (is_of_sort_event(layout->snapshot, column))
			column->rank = RANK_SORT_EVENT;
}
