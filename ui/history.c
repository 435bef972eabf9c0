#include "ui/history.h"

#include "src/base/text.h"
#include "src/report/layout/units.h"
#include "ui/navigate.h"

enum {
	LABEL_WIDTH = 9,
	BRACKETS = 2,
	MOST_COLUMNS_OF_STEP = 4,
	SIZE_STEPS = 5 /* a long window changes by this part of itself */
};

/* Time runs from the left, and a column stands for more of it as the run grows. */
struct axis {
	uint64_t from_ns, to_ns, column_ns;
	uint64_t unit_ns; /* that the mouse chooses: a column, or a slice if that is longer */
	int32_t x, columns;
	int32_t first, last; /* of the window */
};

static int32_t column_of(const struct axis *axis, uint64_t time_ns)
{
	return (int32_t)MIN(minus_or_zero(time_ns, axis->from_ns) / axis->column_ns, (uint64_t)axis->columns - 1);
}

/* False if there is no history yet. */
static bool find_axis(const struct snapshot *snapshot, struct axis *axis)
{
	if (!snapshot || !snapshot->history.count)
		return false;

	const uint64_t room = (uint64_t)MAX(screen_width() - 2 * LABEL_WIDTH - BRACKETS, 1),
		       step_ns = snapshot->step_ns;

	axis->from_ns = snapshot->history.items->from_ns;
	axis->to_ns = snapshot->history.items[snapshot->history.count - 1].to_ns;
	const uint64_t steps = howmany(axis->to_ns - axis->from_ns, step_ns);
	uint64_t columns_of_step = MOST_COLUMNS_OF_STEP;

	while (columns_of_step > 1 && (steps * columns_of_step > room || step_ns % columns_of_step))
		columns_of_step /= 2;
	axis->unit_ns = howmany(steps, room) * step_ns;
	axis->column_ns = axis->unit_ns / columns_of_step;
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

/* A slice that was cut short has too few samples for a rate of its own, so it takes in those around it. */
static double rate_around(const struct snapshot *snapshot, const struct history_point *moment)
{
	const struct history_point *const end = snapshot->history.items + snapshot->history.count;
	const struct history_point *first = moment, *last = moment;
	uint64_t count = moment->count;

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

/* A column has the highest rate in it, so that no spike is averaged away. Returns the highest of all. */
static double fill_bars(const struct snapshot *snapshot, const struct axis *axis, struct bar *bars)
{
	double peak = 0;

	vector_for_each(moment, &snapshot->history) {
		const double rate = moment->is_measured ? rate_around(snapshot, moment) : 0;

		for (int32_t column = column_of(axis, moment->from_ns); column <= column_of(axis, moment->to_ns - 1);
		     column++) {
			bars[column].rate = MAX(bars[column].rate, rate);
			bars[column].is_measured |= moment->is_measured;
			bars[column].has_losses |= moment->has_losses;
		}
		peak = MAX(peak, rate);
	}
	return peak;
}

int32_t history_draw(struct ui *ui, int32_t y)
{
	struct pen pen = pen_at(&ui->theme, y);
	struct axis axis;

	ui->history_y = y;
	if (!find_axis(ui->snapshot, &axis))
		return y + 1;

	AUTO_FREE struct bar *bars = ecalloc((size_t)axis.columns, sizeof(*bars));
	const double peak = fill_bars(ui->snapshot, &axis, bars);
	pen_printf(&pen, STYLE_FAINT, " %s ", units_elapsed(axis.from_ns).text);
	for (int32_t column = 0; column < axis.columns; column++) {
		const struct baseline_request *const baseline = &ui->snapshot->query.baseline;
		const bool is_pinned = baseline->kind == BASELINE_WINDOW &&
		                       column >= column_of(&axis, baseline->from_ns) &&
		                       column <= column_of(&axis, baseline->to_ns - 1);

		pen_put(&pen, STYLE_STRONG, column == axis.first ? "[" : "");
		pen_put(&pen,
		        bars[column].has_losses                       ? STYLE_BAD
		        : column >= axis.first && column <= axis.last ? STYLE_ACCENT
		        : is_pinned                                   ? STYLE_WARNING
		                                                      : STYLE_FAINT,
		        bars[column].has_losses ? "?"
		        : !bars[column].is_measured
		                ? " "
		                : glyphs_height(ui->glyphs, peak > 0 ? bars[column].rate / peak : 0));
		pen_put(&pen, STYLE_STRONG, column == axis.last ? "]" : "");
	}
	pen_printf(&pen, STYLE_FAINT, " %s", units_elapsed(axis.to_ns).text);
	return y + 1;
}

static void show(struct ui *ui, const struct axis *axis, uint64_t to_ns)
{
	ui->query.follows_latest = false;
	ui->query.to_ns = CLAMP(to_ns, MIN(axis->from_ns + ui->snapshot->step_ns, axis->to_ns), axis->to_ns);
	ui->query.from_ns = minus_or_zero(ui->query.to_ns, ui->query.window_ns);
	navigate_requery(ui);
}

/* The slice that has this time, or the next. */
static const struct history_point *moment_at(const struct snapshot *snapshot, uint64_t time_ns)
{
	const struct history_point *moment = snapshot->history.items;

	while (moment->to_ns <= time_ns && moment + 1 < snapshot->history.items + snapshot->history.count)
		moment++;
	return moment;
}

void history_move(struct ui *ui, int32_t step)
{
	const struct snapshot *const snapshot = ui->snapshot;
	const uint64_t interval_ns = ui->config.interval_ns;
	struct axis axis;

	if (!find_axis(snapshot, &axis) || (step > 0 && ui->query.follows_latest))
		return;

	/* The query is ahead of the snapshot while keys come faster than answers. */
	const uint64_t to_ns = snapshot->query.serial == ui->query.serial || ui->query.follows_latest ? snapshot->to_ns
	                                                                                              : ui->query.to_ns;

	if (step > 0 && to_ns >= axis.to_ns) {
		ui->query.follows_latest = true;
		navigate_requery(ui);
	} else if (step > 0) {
		show(ui, &axis,
		     MAX(to_ns / interval_ns * interval_ns + interval_ns, moment_at(snapshot, to_ns)->from_ns + 1));
	} else {
		const struct history_point *const moment = moment_at(snapshot, minus_or_zero(to_ns, interval_ns));
		const struct history_point *const last = moment_at(snapshot, minus_or_zero(to_ns, 1));

		show(ui, &axis,
		     moment == last && last > snapshot->history.items
		             ? last[-1].to_ns
		             : minus_or_zero(howmany(to_ns, interval_ns), 1) * interval_ns);
	}
}

void history_widen(struct ui *ui, int32_t step)
{
	const uint64_t interval_ns = ui->config.interval_ns;
	struct axis axis;

	if (!find_axis(ui->snapshot, &axis))
		return;

	const uint64_t to_ns = ui->query.follows_latest ? axis.to_ns : ui->query.to_ns,
		       most_ns = minus_or_zero(to_ns, axis.from_ns);
	const uint64_t length_ns =
		step < 0 ? MIN(ui->query.window_ns, roundup(most_ns, interval_ns)) : ui->query.window_ns;
	const uint64_t change_ns = MAX(length_ns / interval_ns / SIZE_STEPS, 1) * interval_ns;

	if (step < 0)
		ui->query.window_ns = MAX(minus_or_zero(length_ns, change_ns), MIN(length_ns, ui->snapshot->step_ns));
	else
		ui->query.window_ns = length_ns > most_ns && length_ns - most_ns > most_ns + SIZE_STEPS * interval_ns
		                              ? NEVER
		                              : length_ns + change_ns;
	ui->query.from_ns = minus_or_zero(ui->query.to_ns, ui->query.window_ns);
	navigate_requery(ui);
	if (ui->query.window_ns > most_ns)
		snprintf(ui->message, sizeof(ui->message), "The window grows to %s",
		         ui->query.window_ns == NEVER ? "the whole run"
		                                      : units_seconds(seconds_of(ui->query.window_ns)).text);
}

static uint64_t time_at(const struct axis *axis, int32_t x)
{
	int32_t column = x - axis->x;

	column -= column > axis->first;
	column -= column > axis->last;
	return axis->from_ns +
	       (uint64_t)CLAMP(column, 0, axis->columns - 1) * axis->column_ns / axis->unit_ns * axis->unit_ns;
}

void history_press(struct ui *ui, int32_t x)
{
	struct axis axis;

	if (!find_axis(ui->snapshot, &axis))
		return;

	const uint64_t time_ns = time_at(&axis, x), step_ns = ui->snapshot->step_ns;

	ui->drag = (struct drag){ true, x, time_ns };
	if (ui->query.window_ns >= axis.to_ns - axis.from_ns || ui->query.window_ns < axis.unit_ns)
		ui->query.window_ns = axis.unit_ns;
	show(ui, &axis, time_ns + axis.unit_ns + (ui->query.window_ns - axis.unit_ns) / step_ns / 2 * step_ns);
}

void history_release(struct ui *ui, int32_t x)
{
	const struct drag drag = ui->drag;
	struct axis axis;

	ui->drag.is_on = false;
	if (!drag.is_on || x == drag.x || !find_axis(ui->snapshot, &axis))
		return;

	const uint64_t time_ns = time_at(&axis, x), to_ns = MIN(MAX(time_ns, drag.time_ns) + axis.unit_ns, axis.to_ns);

	ui->query.window_ns = MAX(minus_or_zero(to_ns, MIN(time_ns, drag.time_ns)), 1);
	show(ui, &axis, to_ns);
}
