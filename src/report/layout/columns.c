#include "src/report/layout/columns.h"

#include <math.h>

#include "src/base/text.h"
#include "src/report/layout/cell_text.h"
#include "src/report/layout/ellipsize.h"

enum {
	BAR_WIDTH = 10,
	COST_CHANGE_WIDTH = 8,
	MAX_TITLE_WIDTH = 18, /* on a screen */
	LEADING_METRICS = 2,
	SYMBOL_ROOM_FOR_METRICS = 8,
	LEAST_LABEL_WIDTH = 15,
	USUAL_LABEL_WIDTH = 12,
	ROWS_FOR_WIDTHS = 32
};

/* How important a column is. When room is short, columns are dropped from the end of this list. */
enum rank {
	RANK_ALWAYS,
	RANK_ASKED_METRIC,
	RANK_CPU,
	RANK_LEADING_METRIC,
	RANK_ERROR,
	RANK_METRIC,
	RANK_TREND,
	RANK_EVENT,
	RANK_BAR,
	RANK_SAMPLES
};

/* The table of column kinds. A NULL title is computed where the column is added. */
static const struct {
	const char *title;
	int32_t width;
	bool flush_left, sortable;
	enum rank rank;
	char *(*cell)(const struct table_cell *cell);
} column_kinds[] = {
	[COLUMN_SHARE] = { "Share", 6, false, true, RANK_ALWAYS, cell_of_share },
	[COLUMN_INCLUSIVE] = { "Total", 6, false, true, RANK_ALWAYS, cell_of_inclusive },
	[COLUMN_BEFORE] = { "Before", 6, false, false, RANK_EVENT, cell_of_before },
	[COLUMN_COST] = { NULL, 6, false, false, RANK_CPU, cell_of_cost },
	[COLUMN_RELATIVE] = { NULL, 6, false, false, RANK_ASKED_METRIC, cell_of_relative },
	[COLUMN_DELTA] = { NULL, 7, false, true, RANK_ALWAYS, cell_of_delta },
	[COLUMN_BAR] = { "", BAR_WIDTH, true, false, RANK_BAR, cell_of_bar },
	[COLUMN_ERROR] = { NULL, 4, false, false, RANK_ERROR, cell_of_error },
	[COLUMN_CPU] = { "CPU%", 6, false, true, RANK_CPU, cell_of_cpu },
	[COLUMN_WAIT] = { "Wait%", 6, false, true, RANK_ALWAYS, cell_of_wait },
	[COLUMN_TIMING] = { NULL, 6, false, true, RANK_METRIC, cell_of_timing },
	[COLUMN_METRIC] = { NULL, 6, false, true, RANK_METRIC, cell_of_metric },
	[COLUMN_LATENCY] = { "Latency", 7, false, false, RANK_ASKED_METRIC, cell_of_latency },
	[COLUMN_LEVELS] = { "Found in", 15, true, false, RANK_CPU, cell_of_levels },
	[COLUMN_MISPREDICTED] = { "Mispred%", 8, false, false, RANK_ASKED_METRIC, cell_of_mispredicted },
	[COLUMN_SAMPLES] = { "Samples", 7, false, false, RANK_SAMPLES, cell_of_samples },
	[COLUMN_EVENT] = { NULL, 6, false, true, RANK_EVENT, cell_of_event },
	[COLUMN_TREND] = { "Trend", TREND_POINTS, true, false, RANK_TREND, cell_of_trend },
	[COLUMN_STATES] = { "Trend", STATE_POINTS, true, false, RANK_CPU, cell_of_states },
	[COLUMN_FIELD] = { NULL, 0, true, true, RANK_ALWAYS, cell_of_field },
};

bool column_order(const struct column *column, struct order *order)
{
	*order = (struct order){
		.kind = column->kind == COLUMN_SHARE       ? BY_SHARE
		        : column->kind == COLUMN_INCLUSIVE ? BY_INCLUSIVE
		        : column->kind == COLUMN_DELTA     ? BY_DELTA
		        : column->kind == COLUMN_FIELD     ? BY_FIELD
		        : column->kind == COLUMN_WAIT      ? BY_WAIT
		        : column->kind == COLUMN_TIMING    ? BY_TIMING
		        : column->kind == COLUMN_METRIC    ? BY_METRIC
		                                           : BY_EVENT,
		.index = column->id,
	};
	return column_kinds[column->kind].sortable;
}

bool column_is_sorted(const struct column *column, const struct order *order)
{
	struct order own;

	return column_order(column, &own) && own.kind == order->kind && own.index == order->index;
}

static struct column *add_column(struct layout *layout, enum column_kind kind, uint32_t index, uint32_t id,
                                 const char *title)
{
	const int32_t most = layout->snapshot->query.is_interactive ? MAX_TITLE_WIDTH : EVENT_NAME_SIZE;
	AUTO_FREE char *escaped = text_escape(title ? title : column_kinds[kind].title, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_start(escaped, most, layout->glyphs->ellipsis);
	struct column column = { .kind = kind,
		                 .index = index,
		                 .id = id,
		                 .rank = (int32_t)column_kinds[kind].rank,
		                 .flush_left = column_kinds[kind].flush_left };

	text_copy(column.title, sizeof(column.title), fitted);
	column.width = MAX(column_kinds[kind].width, text_width(column.title) + column_kinds[kind].sortable);
	vector_push(&layout->columns, column);
	return &layout->columns.items[layout->columns.count - 1];
}

static void add_metrics(struct layout *layout)
{
	const struct snapshot *const snapshot = layout->snapshot;
	size_t count = 0;

	for (uint32_t i = 0; i < snapshot->metrics.count; i++) {
		const struct metric_summary *const metric = &snapshot->metrics.items[i];

		if (!metric->is_for_rows)
			continue;

		struct column *const column = add_column(layout, COLUMN_METRIC, i, metric->id, metric->title);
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
		add_column(layout, COLUMN_CPU, (uint32_t)snapshot->clock_index,
		           snapshot->events.items[snapshot->clock_index].event.id, NULL);
	for (uint32_t i = 0; i < snapshot->events.count; i++) {
		const struct event *const event = &snapshot->events.items[i].event;
		AUTO_FREE char *title = easprintf("%s%%", event_title(event));

		if (is_by_cause(snapshot) ? event_is_wait(event) && event_is_wait(snapshot_sort_event(snapshot))
		                          : event_counts_time(event) && !event_is_clock(event))
			add_column(layout, COLUMN_CPU, i, event->id, title)->rank =
				event->role == ROLE_COMPANION ? RANK_LEADING_METRIC : RANK_CPU;
	}
}

static void add_timing(struct layout *layout)
{
	static const struct {
		const char *title;
		enum rank rank; /* in rows by cause */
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
			add_column(layout, COLUMN_TIMING, i, i, figures[i].title)->rank =
				(int32_t)(is_by_cause(snapshot) || is_of_calls ? figures[i].rank : RANK_EVENT);
}

static void add_details(struct layout *layout)
{
	const struct mem_branch_stats *const details = &layout->snapshot->mem_branch;

	if (details->timed)
		add_column(layout, COLUMN_LATENCY, 0, 0, NULL);
	if (mem_branch_stats_with_level(details))
		add_column(layout, COLUMN_LEVELS, 0, 0, NULL);
	if (!isnan(mem_branch_stats_mispredicted(details)))
		add_column(layout, COLUMN_MISPREDICTED, 0, 0, NULL);
}

/* Whether an event gets a rate column. Branch records cover too few of all branches to give a rate. */
static bool has_rate(const struct snapshot *snapshot, const struct event *event)
{
	const enum sample_attr_kind needed = query_sample_attr(&snapshot->query);

	if (event_computed(event) || is_by_cause(snapshot))
		return event_is_syscalls(event) && (!is_by_cause(snapshot) || event == snapshot_sort_event(snapshot));
	return !event->counts_only && event->sample_attr != SAMPLE_ATTR_BRANCH &&
	       (!needed || event->sample_attr == needed);
}

/* The title of the states is their legend. */
static void add_trend(struct layout *layout)
{
	const char *const *const glyphs = layout->glyphs->states;
	struct column *const column =
		add_column(layout, layout->snapshot->has_states ? COLUMN_STATES : COLUMN_TREND, 0, 0, NULL);

	if (layout->snapshot->has_states)
		snprintf(column->title, sizeof(column->title), "%srun %squeue %sblock", glyphs[TASK_RUNS],
		         glyphs[TASK_IS_QUEUED], glyphs[TASK_IS_BLOCKED]);
}

static void add_plain_figures(struct layout *layout)
{
	const struct snapshot *const snapshot = layout->snapshot;
	const bool on_screen = snapshot->query.is_interactive;
	const bool has_inclusive = snapshot_has_inclusive(snapshot) && !snapshot->query.hides_callers;
	const bool has_causes = snapshot->query.keys & KEYS_CAUSE;

	if (snapshot->query.keys & BIT(KEY_REASON))
		add_column(layout, COLUMN_WAIT, 0, 0, NULL);
	add_column(layout, COLUMN_SHARE, 0, 0, has_inclusive ? "Self" : NULL)->rank =
		has_causes ? RANK_EVENT : RANK_ALWAYS;
	if (!event_is_exact(&snapshot->events.items[snapshot->sort_index].event) && !snapshot->baseline.is_compared)
		add_column(layout, COLUMN_ERROR, 0, 0, layout->glyphs->plus_minus);
	if (on_screen && !has_causes)
		add_column(layout, COLUMN_BAR, 0, 0, NULL);
	if (has_inclusive)
		add_column(layout, COLUMN_INCLUSIVE, 0, 0, NULL);
	add_times(layout);
	add_timing(layout);
	add_details(layout);
	if (on_screen)
		add_metrics(layout);
	if (!snapshot->events.items[snapshot->sort_index].event.has_no_samples && !snapshot->has_timing)
		add_column(layout, COLUMN_SAMPLES, 0, 0, NULL);
	for (uint32_t i = 0; i < snapshot->events.count; i++) {
		const struct event *const event = &snapshot->events.items[i].event;
		AUTO_FREE char *title = easprintf("%s%s", event_title(event), event->is_amount ? "" : "/s");

		if ((int32_t)i != snapshot->clock_index && has_rate(snapshot, event))
			add_column(layout, COLUMN_EVENT, i, event->id, title);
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

	add_column(layout, COLUMN_COST, COST_DELTA, 0, title);
	add_column(layout, COLUMN_DELTA, COST_DELTA, COST_DELTA, change)->width = COST_CHANGE_WIDTH;
	add_column(layout, COLUMN_RELATIVE, COST_DELTA, 0, relative);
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
			add_column(layout, COLUMN_BEFORE, 0, 0, NULL);

		struct column *const change = add_column(layout, COLUMN_DELTA, delta.index, delta.id, title);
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

static void add_figures(struct layout *layout)
{
	add_plain_figures(layout);
	if (layout->snapshot->baseline.is_compared)
		add_deltas(layout);
}

/* Whether there are metrics, inclusive shares, deltas or wait times, for which the symbol column gives up some room. */
static bool has_extra_figures(const struct layout *layout)
{
	vector_for_each(column, &layout->columns)
		if (column->kind == COLUMN_METRIC || column->kind == COLUMN_INCLUSIVE || column->kind == COLUMN_DELTA ||
		    (column->kind == COLUMN_CPU && (int32_t)column->index != layout->snapshot->clock_index))
			return true;
	return false;
}

static int32_t widest_label(const struct snapshot *snapshot, uint32_t field, size_t rows)
{
	int32_t widest = 0;

	for (size_t i = 0; i < MIN(snapshot->rows.count, rows); i++) {
		const struct row *const row = &snapshot->rows.items[i];
		AUTO_FREE char *whole =
			field == FIELD_SYMBOL && row->source
				? easprintf("%s (%s)", row->labels[field].text, source_label(row->source))
				: NULL;
		AUTO_FREE char *text = text_escape(whole ? whole : row->labels[field].text, ESCAPE_UNPRINTABLE);

		widest = MAX(widest, text_width(text));
	}
	return widest;
}

/* Rows by cause have several long labels, which get the room that they need. Their DSO is left to the details. */
static bool fits_labels(const struct layout *layout, int32_t width)
{
	return width != UNLIMITED_WIDTH && layout->snapshot->query.keys & KEYS_CAUSE;
}

/* On a screen the widths do not depend on the rows, so that columns stay where they are from frame to frame. */
static void add_labels(struct layout *layout, int32_t width)
{
	const uint32_t fields = keys_fields(layout->snapshot->query.keys);

	for (uint32_t field = 0; field < FIELD_COUNT; field++) {
		if (!(fields & BIT(field)) ||
		    (field == FIELD_DSO && fields & BIT(FIELD_SYMBOL) && fits_labels(layout, width)))
			continue;

		struct column *const column = add_column(layout, COLUMN_FIELD, field, field, field_infos[field].title);
		const int32_t extra = MAX(width - 80, 0);

		column->flush_left = !field_is_number(field);
		if (width == UNLIMITED_WIDTH && column->flush_left)
			column->width = MAX(column->width, widest_label(layout->snapshot, field, SIZE_MAX));
		else if (fields >> field == 1 && column->flush_left)
			column->width =
				field_infos[field].width.as_last + extra / 5 -
				(field == FIELD_SYMBOL && has_extra_figures(layout) ? SYMBOL_ROOM_FOR_METRICS : 0);
		else
			column->width = MIN(field_infos[field].width.least + extra / 6, field_infos[field].width.most);
	}
}

/* Sets the x of each column, and returns the total width. */
static int32_t position_columns(struct layout *layout)
{
	int32_t x = 0;

	vector_for_each(column, &layout->columns) {
		column->x = x + 1 + column->flush_left;
		x = column->x + column->width;
	}
	return x;
}

/* Drops the least important column that ranks after `kept` and that the rows are not sorted by, or returns false. */
static bool drop_column(struct layout *layout, enum rank kept)
{
	const struct column *least = NULL;

	vector_for_each(column, &layout->columns)
		if (column->rank > (int32_t)kept && !column_is_sorted(column, &layout->snapshot->query.order) &&
		    (!least || column->rank >= least->rank))
			least = column;
	if (!least)
		return false;
	layout->hidden_metrics += least->kind == COLUMN_METRIC;
	vector_splice(&layout->columns, (size_t)(least - layout->columns.items), 1, NULL, 0);
	return true;
}

static int32_t limit_labels(struct layout *layout, const int32_t needed[FIELD_COUNT], int32_t most)
{
	vector_for_each(column, &layout->columns)
		if (column->kind == COLUMN_FIELD && column->flush_left)
			column->width = MIN(needed[column->index], most);
	return position_columns(layout);
}

/* Figures give way until each label has USUAL_LABEL_WIDTH. Then the widest labels share what is left. */
static void fit_labels(struct layout *layout, int32_t width)
{
	int32_t needed[FIELD_COUNT] = { 0 }, most = width;

	vector_for_each(column, &layout->columns)
		if (column->kind == COLUMN_FIELD && column->flush_left)
			needed[column->index] = MAX(widest_label(layout->snapshot, column->index, ROWS_FOR_WIDTHS),
			                            text_width(column->title) + 1);
	while (limit_labels(layout, needed, USUAL_LABEL_WIDTH + width / 16) > width && drop_column(layout, RANK_CPU))
		continue;
	while (limit_labels(layout, needed, LEAST_LABEL_WIDTH) > width && drop_column(layout, RANK_ALWAYS))
		continue;
	while (limit_labels(layout, needed, most) > width && most > LEAST_LABEL_WIDTH / 2)
		most--;
}

void layout_init(struct layout *layout, const struct snapshot *snapshot, const struct glyphs *glyphs, int32_t width)
{
	*layout = (struct layout){ .snapshot = snapshot, .glyphs = glyphs };
	add_figures(layout);
	add_labels(layout, width);
	if (fits_labels(layout, width))
		fit_labels(layout, width);
	while (position_columns(layout) > width && width != UNLIMITED_WIDTH && drop_column(layout, RANK_ALWAYS))
		continue;

	struct column *const last = &layout->columns.items[layout->columns.count - 1];
	if (width != UNLIMITED_WIDTH && last->flush_left)
		last->width = MAX(width - last->x, 1);
}

void layout_list_orders(const struct snapshot *snapshot, const struct glyphs *glyphs, int32_t width,
                        order_vector *orders)
{
	struct layout all = { .snapshot = snapshot, .glyphs = glyphs }, fitting;
	struct order order;

	add_figures(&all);
	add_labels(&all, width);
	layout_init(&fitting, snapshot, glyphs, width);
	vector_for_each(column, &all.columns) {
		bool is_offered =
			column->kind == COLUMN_METRIC || column->kind == COLUMN_TIMING || column->kind == COLUMN_DELTA;

		vector_for_each(shown, &fitting.columns)
			is_offered |= shown->kind == column->kind && shown->index == column->index;
		if (is_offered && column_order(column, &order))
			vector_push(orders, order);
	}
	layout_deinit(&all);
	layout_deinit(&fitting);
}

void layout_deinit(struct layout *layout)
{
	vector_deinit(&layout->columns);
}

char *layout_cell(const struct layout *layout, const struct column *column, const struct row *row)
{
	return column_kinds[column->kind].cell(&(struct table_cell){ layout->snapshot, layout->glyphs, column, row });
}
