#include "ui/chrome/timeline.h"

#include "src/base/text.h"
#include "src/report/layout/time_of_day.h"

enum {
	LABEL_WIDTH = 9,
	BRACKETS = 2,
	WIDTH_FOR_TIME = 60,  /* a narrower screen has no time of day, */
	WIDTH_FOR_DATE = 120, /* and a narrower one than this has only that of the window's start */
	MAX_COLUMNS_PER_STEP = 4,
	SIZE_STEPS = 5 /* a long window is resized by a fifth of its length */
};

/* Maps time to columns. Time runs from left to right, and a column covers more time as the run grows. */
struct axis {
	uint64_t from_ns, to_ns, column_ns;
	uint64_t unit_ns; /* the least that the mouse selects: a column, or a slice if that is longer */
	int32_t x, columns;
	int32_t first, last; /* the columns of the window */
};

static int32_t column_of(const struct axis *axis, uint64_t time_ns)
{
	return (int32_t)MIN(minus_or_zero(time_ns, axis->from_ns) / axis->column_ns, (uint64_t)axis->columns - 1);
}

/* Says when the window is, with a margin before it. Its length does not change, so that the bars stay in place. */
static struct short_text window_time(const struct snapshot *snapshot)
{
	const int64_t from_ns = (int64_t)snapshot->from_ns, to_ns = (int64_t)snapshot->to_ns;
	struct short_text text = { "" };

	if (!snapshot_has_time_of_day(snapshot) || screen_width() < WIDTH_FOR_TIME)
		return text;
	if (screen_width() < WIDTH_FOR_DATE)
		text_append(text.text, sizeof(text.text), " from %s", time_of_day(snapshot, from_ns, TIME_CLOCK).text);
	else
		text_append(
			text.text, sizeof(text.text), " %s %s to %s", time_of_day(snapshot, from_ns, TIME_DATE).text,
			time_of_day(snapshot, from_ns, TIME_CLOCK).text, time_of_day(snapshot, to_ns, TIME_CLOCK).text);
	return text;
}

/* Returns false if there is no history yet. */
static bool find_axis(const struct snapshot *snapshot, struct axis *axis)
{
	if (!snapshot || !snapshot->history.count)
		return false;

	const uint64_t room = (uint64_t)MAX(
			       screen_width() - 2 * LABEL_WIDTH - BRACKETS - text_width(window_time(snapshot).text), 1),
		       step_ns = snapshot->step_ns;

	axis->from_ns = snapshot->history.items->from_ns;
	axis->to_ns = snapshot->history.items[snapshot->history.count - 1].to_ns;
	const uint64_t steps = howmany(axis->to_ns - axis->from_ns, step_ns);
	uint64_t columns_per_step = MAX_COLUMNS_PER_STEP;

	while (columns_per_step > 1 && (steps * columns_per_step > room || step_ns % columns_per_step))
		columns_per_step /= 2;
	axis->unit_ns = howmany(steps, room) * step_ns;
	axis->column_ns = axis->unit_ns / columns_per_step;
	axis->columns = (int32_t)howmany(axis->to_ns - axis->from_ns, axis->column_ns);
	axis->x = text_width(units_elapsed(axis->from_ns).text) + 2;
	axis->first = column_of(axis, snapshot->from_ns);
	axis->last = MAX(column_of(axis, minus_or_zero(snapshot->to_ns, 1)), axis->first);
	return true;
}

struct bar {
	double rate;
	bool is_measured, has_losses;
};

/* A slice that was cut short has too few samples for a rate of its own, so its neighbours are included. */
static double rate_around(const struct snapshot *snapshot, const struct history_point *slice)
{
	const struct history_point *const end = snapshot->history.items + snapshot->history.count;
	const struct history_point *first = slice, *last = slice;
	uint64_t count = slice->count;

	while (last->to_ns - first->from_ns < snapshot->step_ns / 2) {
		if (last + 1 < end && last[1].is_measured && !last[1].has_losses)
			count += (++last)->count;
		else if (first > snapshot->history.items && first[-1].is_measured && !first[-1].has_losses)
			count += (--first)->count;
		else
			break;
	}
	return (double)count / (double)(last->to_ns - first->from_ns);
}

/* Each column gets the highest rate of its slices, so that no spike is averaged away. Returns the overall peak. */
static double fill_bars(const struct snapshot *snapshot, const struct axis *axis, struct bar *bars)
{
	double peak = 0;

	vector_for_each(slice, &snapshot->history) {
		const double rate = slice->is_measured ? rate_around(snapshot, slice) : 0;

		for (int32_t column = column_of(axis, slice->from_ns); column <= column_of(axis, slice->to_ns - 1);
		     column++) {
			bars[column].rate = MAX(bars[column].rate, rate);
			bars[column].is_measured |= slice->is_measured;
			bars[column].has_losses |= slice->has_losses;
		}
		peak = MAX(peak, rate);
	}
	return peak;
}

/* Returns how many columns come before the target has got going. They are blank, as nothing has dipped there. */
static int32_t count_leading_columns(const struct canvas *canvas, const struct axis *axis, const struct bar *bars,
                                     double peak)
{
	const int32_t end_of_first_step = column_of(axis, canvas->snapshot->step_ns - 1);
	int32_t column = 0;

	while (peak > 0 && !axis->from_ns && column < axis->columns &&
	       (bars[column].rate <= 0 ||
	        (column <= end_of_first_step &&
	         glyphs_height(canvas->glyphs, bars[column].rate / peak) == glyphs_height(canvas->glyphs, 0))))
		column++;
	return column;
}

void timeline_bar_draw(struct timeline_bar *timeline, const struct canvas *canvas, int32_t y)
{
	struct pen pen = pen_at(&canvas->theme, y);
	struct axis axis;

	timeline->y = y;
	if (y < 0 || !find_axis(canvas->snapshot, &axis))
		return;

	AUTO_FREE struct bar *bars = ecalloc((size_t)axis.columns, sizeof(*bars));
	const double peak = fill_bars(canvas->snapshot, &axis, bars);
	const int32_t leading = count_leading_columns(canvas, &axis, bars, peak);
	pen_printf(&pen, STYLE_FAINT, " %s ", units_elapsed(axis.from_ns).text);
	for (int32_t column = 0; column < axis.columns; column++) {
		const struct baseline_request *const baseline = &canvas->snapshot->query.baseline;
		const bool is_baseline = baseline->kind == BASELINE_WINDOW &&
		                         column >= column_of(&axis, baseline->from_ns) &&
		                         column <= column_of(&axis, baseline->to_ns - 1);

		pen_put(&pen, STYLE_STRONG, column == axis.first ? "[" : "");
		pen_put(&pen,
		        bars[column].has_losses                       ? STYLE_BAD
		        : column >= axis.first && column <= axis.last ? STYLE_ACCENT
		        : is_baseline                                 ? STYLE_WARNING
		                                                      : STYLE_FAINT,
		        bars[column].has_losses ? "?"
		        : !bars[column].is_measured || column < leading
		                ? " "
		                : glyphs_height(canvas->glyphs, peak > 0 ? bars[column].rate / peak : 0));
		pen_put(&pen, STYLE_STRONG, column == axis.last ? "]" : "");
	}
	pen_printf(&pen, STYLE_FAINT, " %s", units_elapsed(axis.to_ns).text);

	const struct short_text time = window_time(canvas->snapshot);
	if (*time.text)
		pen_fill(&pen, screen_width() - text_width(time.text) - 1);
	pen_put(&pen, STYLE_FAINT, time.text);
}

static void set_window(struct ui_state *state, const struct axis *axis, uint64_t window_ns, uint64_t to_ns)
{
	struct query *const query = state_requery(state);

	query->follows_latest = false;
	query->window_ns = window_ns;
	query->to_ns = CLAMP(to_ns, MIN(axis->from_ns + state->snapshot->step_ns, axis->to_ns), axis->to_ns);
	query->from_ns = minus_or_zero(query->to_ns, window_ns);
}

/* Returns the slice that contains this time, or else the next one, or else the last. */
static const struct history_point *slice_at(const struct snapshot *snapshot, uint64_t time_ns)
{
	const struct history_point *slice = snapshot->history.items;

	while (slice->to_ns <= time_ns && slice + 1 < snapshot->history.items + snapshot->history.count)
		slice++;
	return slice;
}

void timeline_bar_move(struct ui_state *state, int32_t step)
{
	const struct snapshot *const snapshot = state->snapshot;
	const uint64_t interval_ns = state->config.interval_ns;
	struct axis axis;

	if (!find_axis(snapshot, &axis) || (step > 0 && state->query.follows_latest))
		return;

	/* The query is ahead of the snapshot while keys come faster than answers. */
	const uint64_t to_ns =
		state_is_current(state) || state->query.follows_latest ? snapshot->to_ns : state->query.to_ns;

	if (step > 0 && to_ns >= axis.to_ns) {
		state_requery(state)->follows_latest = true;
	} else if (step > 0) {
		set_window(
			state, &axis, state->query.window_ns,
			MAX(to_ns / interval_ns * interval_ns + interval_ns, slice_at(snapshot, to_ns)->from_ns + 1));
	} else {
		const struct history_point *const slice = slice_at(snapshot, minus_or_zero(to_ns, interval_ns));
		const struct history_point *const last = slice_at(snapshot, minus_or_zero(to_ns, 1));

		set_window(state, &axis, state->query.window_ns,
		           slice == last && last > snapshot->history.items
		                   ? last[-1].to_ns
		                   : minus_or_zero(howmany(to_ns, interval_ns), 1) * interval_ns);
	}
}

void timeline_bar_resize(struct ui_state *state, int32_t step)
{
	const uint64_t interval_ns = state->config.interval_ns;
	struct axis axis;

	if (!find_axis(state->snapshot, &axis))
		return;

	struct query *const query = state_requery(state);
	const uint64_t to_ns = query->follows_latest ? axis.to_ns : query->to_ns,
		       available_ns = minus_or_zero(to_ns, axis.from_ns);
	const uint64_t length_ns =
		step < 0 ? MIN(query->window_ns, roundup(available_ns, interval_ns)) : query->window_ns;
	const uint64_t change_ns = MAX(length_ns / interval_ns / SIZE_STEPS, 1) * interval_ns;

	if (step < 0)
		query->window_ns = MAX(minus_or_zero(length_ns, change_ns), MIN(length_ns, state->snapshot->step_ns));
	else
		query->window_ns =
			length_ns > available_ns && length_ns - available_ns > available_ns + SIZE_STEPS * interval_ns
				? NEVER
				: length_ns + change_ns;
	query->from_ns = minus_or_zero(query->to_ns, query->window_ns);
	if (query->window_ns > available_ns)
		state_set_message(state, "The window grows to %s",
		                  query->window_ns == NEVER ? "the whole run"
		                                            : units_seconds(seconds_of(query->window_ns)).text);
}

static uint64_t time_at(const struct axis *axis, int32_t x)
{
	int32_t column = x - axis->x;

	column -= column > axis->first;
	column -= column > axis->last;
	return axis->from_ns +
	       (uint64_t)CLAMP(column, 0, axis->columns - 1) * axis->column_ns / axis->unit_ns * axis->unit_ns;
}

void timeline_bar_press(struct timeline_bar *timeline, struct ui_state *state, int32_t x)
{
	struct axis axis;

	if (!find_axis(state->snapshot, &axis))
		return;

	const uint64_t time_ns = time_at(&axis, x), step_ns = state->snapshot->step_ns;
	uint64_t window_ns = state->query.window_ns;

	*timeline = (struct timeline_bar){ timeline->y, true, x, time_ns };
	if (window_ns >= axis.to_ns - axis.from_ns || window_ns < axis.unit_ns)
		window_ns = axis.unit_ns;
	set_window(state, &axis, window_ns,
	           time_ns + axis.unit_ns + (window_ns - axis.unit_ns) / step_ns / 2 * step_ns);
}

void timeline_bar_release(struct timeline_bar *timeline, struct ui_state *state, int32_t x)
{
	const bool has_dragged = timeline->is_dragging && x != timeline->press_x;
	struct axis axis;

	timeline->is_dragging = false;
	if (!has_dragged || !find_axis(state->snapshot, &axis))
		return;

	const uint64_t time_ns = time_at(&axis, x),
		       to_ns = MIN(MAX(time_ns, timeline->press_ns) + axis.unit_ns, axis.to_ns);

	set_window(state, &axis, MAX(minus_or_zero(to_ns, MIN(time_ns, timeline->press_ns)), 1), to_ns);
}
