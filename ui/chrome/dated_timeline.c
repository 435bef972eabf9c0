#include "ui/chrome/dated_timeline.h"

#include "src/base/moment.h"
#include "src/base/text.h"
#include "src/report/layout/time_of_day.h"
#include "ui/core/dated_window.h"

enum {
	MARGIN = 1,
	BRACKETS = 2,
	TICK_SPACING = 10,
	FEW_MARKS = 3,
	DAY_SECONDS = 86400
};

/* Maps the time of the history to the columns. The window's brackets stand between columns. */
struct axis {
	struct span span;
	int32_t columns;
	int32_t first, last; /* the columns of the window */
};

static int32_t column_of(const struct axis *axis, uint64_t time_ns)
{
	const double part =
		(double)minus_or_zero(time_ns, axis->span.from_ns) / (double)(axis->span.to_ns - axis->span.from_ns);

	return (int32_t)MIN(part * axis->columns, axis->columns - 1);
}

static uint64_t start_of(const struct axis *axis, int32_t column)
{
	return axis->span.from_ns +
	       (uint64_t)((double)(axis->span.to_ns - axis->span.from_ns) * column / axis->columns);
}

/* Returns the first and the last column of a span. One that is longer than a column takes those that it half fills. */
static void find_columns(const struct axis *axis, struct span span, int32_t *first, int32_t *last)
{
	const uint64_t margin_ns = MIN(span.to_ns - span.from_ns, start_of(axis, 1) - axis->span.from_ns) / 2;

	*first = column_of(axis, span.from_ns + margin_ns);
	*last = MAX(column_of(axis, minus_or_zero(span.to_ns - margin_ns, 1)), *first);
}

static struct axis axis_of(const struct snapshot *snapshot)
{
	struct axis axis = { .span = { snapshot->history.items->from_ns,
		                       snapshot->history.items[snapshot->history.count - 1].to_ns },
		             .columns = MAX(screen_width() - 2 * MARGIN - BRACKETS, 1) };

	find_columns(&axis, (struct span){ snapshot->from_ns, snapshot->to_ns }, &axis.first, &axis.last);
	return axis;
}

static int32_t x_of(const struct axis *axis, int32_t column)
{
	return MARGIN + column + (column >= axis->first) + (column > axis->last);
}

static int32_t column_at(const struct axis *axis, int32_t x)
{
	int32_t column = x - MARGIN;

	column -= column > axis->first;
	column -= column > axis->last;
	return CLAMP(column, 0, axis->columns - 1);
}

struct bar {
	double rate;
	struct span busiest; /* empty if nothing is recorded in the column */
	bool has_losses;
};

/* Each column gets the highest rate of its points, so that no spike is averaged away. The caller frees the bars. */
static struct bar *create_bars(const struct snapshot *snapshot, const struct axis *axis)
{
	struct bar *const bars = ecalloc((size_t)axis->columns, sizeof(*bars));

	vector_for_each(point, &snapshot->history) {
		const double rate = (double)point->count / (double)(point->to_ns - point->from_ns);
		int32_t first, last;

		find_columns(axis, (struct span){ point->from_ns, point->to_ns }, &first, &last);
		for (struct bar *bar = bars + first; point->is_measured && bar <= bars + last; bar++) {
			if (!bar->busiest.to_ns || rate > bar->rate)
				*bar = (struct bar){ rate, point->busiest, bar->has_losses };
			bar->has_losses |= point->has_losses;
		}
	}
	return bars;
}

static void draw_bars(const struct canvas *canvas, const struct axis *axis, int32_t y)
{
	const struct snapshot *const snapshot = canvas->snapshot;
	const struct baseline_request *const baseline = &snapshot->query.baseline;
	AUTO_FREE struct bar *bars = create_bars(snapshot, axis);
	struct pen pen = pen_at(&canvas->theme, y);
	double peak = 0;

	for (int32_t column = 0; column < axis->columns; column++)
		peak = MAX(peak, bars[column].rate);
	pen_put(&pen, STYLE_FAINT, snapshot->recorded.from_ns < axis->span.from_ns ? "<" : " ");
	for (int32_t column = 0; column < axis->columns; column++) {
		const struct bar *const bar = &bars[column];
		const bool is_baseline = baseline->kind == BASELINE_WINDOW &&
		                         baseline->from_ns < start_of(axis, column + 1) &&
		                         baseline->to_ns > start_of(axis, column);

		pen_put(&pen, STYLE_STRONG, column == axis->first ? "[" : "");
		pen_put(&pen,
		        !bar->busiest.to_ns                             ? STYLE_FAINT
		        : bar->has_losses                               ? STYLE_BAD
		        : column >= axis->first && column <= axis->last ? STYLE_ACCENT
		        : is_baseline                                   ? STYLE_WARNING
		                                                        : STYLE_PLAIN,
		        !bar->busiest.to_ns ? canvas->glyphs->gap
		                            : glyphs_height(canvas->glyphs, peak > 0 ? bar->rate / peak : 0));
		pen_put(&pen, STYLE_STRONG, column == axis->last ? "]" : "");
	}
	pen_put(&pen, STYLE_FAINT, snapshot->recorded.to_ns > axis->span.to_ns ? ">" : "");
}

/* The line of labels. */
struct labels {
	const struct canvas *canvas;
	const struct axis *axis;
	int32_t y;
	bool *is_taken; /* by x */
};

/* A label that would touch an earlier one is left out. */
static void put_label(struct labels *labels, int32_t column, enum style style, const char *text)
{
	struct pen pen = pen_at(&labels->canvas->theme, labels->y);
	const int32_t x = x_of(labels->axis, column), end_x = x + 1 + text_width(text);

	if (end_x > pen.limit || memchr(labels->is_taken + x, true, (size_t)(end_x - x)))
		return;
	memset(labels->is_taken + x, true, (size_t)(end_x - x));
	pen.x = x;
	pen_put(&pen, style, labels->canvas->glyphs->edge);
	pen_put(&pen, style, text);
}

static void put_marks(struct labels *labels)
{
	static const char *const names[] = { [MARK_RESTART] = "stopped",
		                             [MARK_REBOOT] = "reboot",
		                             [MARK_SUSPEND] = "suspend",
		                             [MARK_CLOCK] = "clock set" };
	const struct snapshot *const snapshot = labels->canvas->snapshot;
	const struct axis *const axis = labels->axis;

	for (int32_t column = 0; column < axis->columns; column++) {
		const int64_t change = moment_utc_offset(snapshot->began_ns + start_of(axis, column + 1)) -
		                       moment_utc_offset(snapshot->began_ns + start_of(axis, column));

		if (change)
			put_label(labels, column, STYLE_WARNING, change > 0 ? "clocks forward" : "clocks back");
	}
	vector_for_each(mark, &snapshot->marks)
		put_label(labels, column_of(axis, minus_or_zero(MIN(mark->from_ns, mark->to_ns), snapshot->began_ns)),
		          STYLE_WARNING, names[mark->kind]);
}

static int64_t choose_tick_seconds(const struct axis *axis)
{
	static const int64_t steps[] = { 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200 };
	const int64_t least = (int64_t)howmany(start_of(axis, TICK_SPACING) - axis->span.from_ns, SECOND);

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (steps[i] >= least)
			return steps[i];
	return roundup(least, DAY_SECONDS);
}

static void put_ticks(struct labels *labels)
{
	const uint64_t began_ns = labels->canvas->snapshot->began_ns;
	const int64_t step = choose_tick_seconds(labels->axis);

	for (int32_t column = 0; column < labels->axis->columns; column++) {
		const uint64_t from_ns = began_ns + start_of(labels->axis, column);
		const int64_t offset = moment_utc_offset(from_ns);
		const int64_t local = roundup((int64_t)howmany(from_ns, SECOND) + offset, step);
		const uint64_t tick_ns = (uint64_t)(local - offset) * SECOND;

		if (tick_ns < began_ns + start_of(labels->axis, column + 1))
			put_label(labels, column, local % DAY_SECONDS ? STYLE_FAINT : STYLE_PLAIN,
			          calendar_time(tick_ns, local % DAY_SECONDS == 0 ? TIME_SHORT_DATE
			                                 : step < 60              ? TIME_CLOCK
			                                                          : TIME_MINUTE)
			                  .text);
	}
}

void dated_timeline_draw(struct timeline_bar *timeline, const struct canvas *canvas, int32_t y)
{
	const struct axis axis = axis_of(canvas->snapshot);
	AUTO_FREE bool *is_taken = ecalloc((size_t)screen_width(), sizeof(*is_taken));
	struct labels labels = { canvas, &axis, y + 1, is_taken };

	timeline->y = y;
	draw_bars(canvas, &axis, y);
	if (canvas->snapshot->marks.count <= FEW_MARKS)
		put_marks(&labels);
	put_ticks(&labels);
	put_marks(&labels);
}

void dated_timeline_press(struct timeline_bar *timeline, const struct ui_state *state, int32_t x)
{
	const struct axis axis = axis_of(state->snapshot);

	*timeline = (struct timeline_bar){ timeline->y, true, x, start_of(&axis, column_at(&axis, x)) };
}

/* A click on the window itself, or while it has most of the timeline, narrows it to the column. */
static void click(struct ui_state *state, const struct axis *axis, int32_t column)
{
	AUTO_FREE struct bar *bars = create_bars(state->snapshot, axis);
	const struct span whole = { start_of(axis, column), start_of(axis, column + 1) };
	const struct span window = dated_window_get(state);
	const uint64_t length_ns = window.to_ns - window.from_ns;
	const bool narrows = (column >= axis->first && column <= axis->last) ||
	                     length_ns > (axis->span.to_ns - axis->span.from_ns) / 2;

	dated_window_centre(state, bars[column].busiest.to_ns ? bars[column].busiest : whole,
	                    narrows ? roundup(whole.to_ns - whole.from_ns + 1, state->snapshot->step_ns) : length_ns);
}

void dated_timeline_release(struct timeline_bar *timeline, struct ui_state *state, int32_t x)
{
	const struct axis axis = axis_of(state->snapshot);
	const int32_t column = column_at(&axis, x), pressed = column_of(&axis, timeline->press_ns + MILLISECOND);
	const struct span range = { start_of(&axis, MIN(column, pressed)), start_of(&axis, MAX(column, pressed) + 1) };

	if (timeline->is_dragging && x == timeline->press_x)
		click(state, &axis, column);
	else if (timeline->is_dragging)
		dated_window_centre(state, range, roundup(range.to_ns - range.from_ns + 1, state->snapshot->step_ns));
	timeline->is_dragging = false;
}
