#include "src/report/layout/cell_text.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"
#include "src/report/layout/command_text.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/time_of_day.h"
#include "src/report/layout/topdown_text.h"

enum {
	MIN_SOURCE_WIDTH = 8
};

char *cell_of_share(const struct table_cell *cell)
{
	if (cell->row->tallies[cell->snapshot->sort_index].samples || cell->row->percent > 0)
		return easprintf("%.1f%%", cell->row->percent);
	return estrdup(cell->row->deltas && cell->row->deltas[SHARE_DELTA].before > 0 ? "gone" : "-");
}

char *cell_of_inclusive(const struct table_cell *cell)
{
	return cell->row->inclusive > 0 ? easprintf("%.1f%%", cell->row->inclusive) : estrdup("-");
}

char *cell_of_before(const struct table_cell *cell)
{
	const double before = cell->row->deltas[SHARE_DELTA].before;

	return before > 0 ? easprintf("%.1f%%", before) : estrdup(cell->row->percent > 0 ? "new" : "-");
}

char *cell_of_cost(const struct table_cell *cell)
{
	const struct delta *const delta = &cell->row->deltas[cell->column->index];

	return estrdup(cell->row->percent > 0 ? units_cost(cell->snapshot, delta->before + delta->change).text : "-");
}

char *cell_of_relative(const struct table_cell *cell)
{
	return estrdup(units_relative_delta(&cell->row->deltas[cell->column->index]).text);
}

/* A delta has the unit of the column that it follows. Noise is marked with "~", as not every output can dim text. */
char *cell_of_delta(const struct table_cell *cell)
{
	const struct snapshot *const snapshot = cell->snapshot;
	const struct delta *const delta = &cell->row->deltas[cell->column->index];
	const size_t event_index = cell->column->index - (size_t)FIRST_EVENT_DELTA;
	const struct event *const event =
		event_index < snapshot->events.count ? &snapshot->events.items[event_index].event : NULL;
	const bool is_time = event && ((int32_t)event_index == snapshot->clock_index ||
	                               (event_counts_time(event) && !event_is_clock(event)));
	const char *const mark = delta->is_noise ? "~" : "", *const sign = delta->change < 0 ? "-" : "+";

	if (isnan(delta->change) || (delta->before == 0 && delta->change == 0))
		return estrdup("-");
	if (cell->column->index == COST_DELTA || cell->column->index == INCLUSIVE_COST_DELTA)
		return estrdup(units_cost_delta(snapshot, delta).text);
	if (is_time || cell->column->index < FIRST_EVENT_DELTA) {
		const double points = fabs(delta->change) * (is_time ? 100 / (double)SECOND : 1);

		return easprintf("%s%s%.*f", mark, sign, points < 999, points);
	}
	return easprintf("%s%s%s", mark, sign, (event ? units_amount : units_ratio)(fabs(delta->change)).text);
}

/* The largest share fills the column, so that a flat profile has a shape too. */
char *cell_of_bar(const struct table_cell *cell)
{
	return glyphs_bar(cell->glyphs, cell->row->percent / MAX(cell->snapshot->top_percent, 0.1),
	                  cell->column->width);
}

char *cell_of_error(const struct table_cell *cell)
{
	return cell->row->tallies[cell->snapshot->sort_index].samples ? easprintf("%.1f", cell->row->error)
	                                                              : estrdup("");
}

char *cell_of_cpu(const struct table_cell *cell)
{
	const double percent = percent_of(cell->row->tallies[cell->column->index].count,
	                                  cell->snapshot->events.items[cell->column->index].open_ns);

	return percent > 0 ? easprintf("%.*f", percent < 9999, percent) : estrdup("-");
}

char *cell_of_wait(const struct table_cell *cell)
{
	const double percent = percent_of(snapshot_waited_ns(cell->snapshot, cell->row->tallies),
	                                  cell->snapshot->events.items[cell->snapshot->sort_index].open_ns);

	return percent > 0 ? easprintf("%.*f", percent < 9999, percent) : estrdup("-");
}

/* A count is exact where there is room for it. */
char *cell_of_timing(const struct table_cell *cell)
{
	const uint64_t value = cell->row->timing.figures[cell->column->index];

	if (!value)
		return estrdup("-");
	if (cell->column->index >= TIMING_TOTAL)
		return estrdup(units_duration((double)value).text);
	return value < 1000000 || !cell->snapshot->query.is_interactive ? easprintf("%" PRIu64, value)
	                                                                : estrdup(units_amount((double)value).text);
}

char *cell_of_states(const struct table_cell *cell)
{
	char_vector line = { 0 };

	for (size_t point = 0; point < STATE_POINTS; point++) {
		const char *const piece = cell->glyphs->states[cell->row->states[point]];

		vector_append(&line, piece, strlen(piece));
	}
	vector_push(&line, '\0');
	return line.items;
}

char *cell_of_latency(const struct table_cell *cell)
{
	const double cycles = mem_branch_stats_latency(cell->row->mem_branch);

	return isnan(cycles) ? estrdup("-") : easprintf("%.0f", cycles);
}

char *cell_of_levels(const struct table_cell *cell)
{
	const struct short_text levels = units_memory_levels(cell->row->mem_branch, 2);

	return ellipsize_end(*levels.text ? levels.text : "-", cell->column->width, cell->glyphs->ellipsis);
}

char *cell_of_mispredicted(const struct table_cell *cell)
{
	const double percent = mem_branch_stats_mispredicted(cell->row->mem_branch);

	return isnan(percent) ? estrdup("-") : easprintf("%.1f", percent);
}

char *cell_of_samples(const struct table_cell *cell)
{
	return easprintf("%" PRIu64, cell->row->tallies[cell->snapshot->sort_index].samples);
}

char *cell_of_event(const struct table_cell *cell)
{
	const uint64_t count = cell->row->tallies[cell->column->index].count;

	return estrdup(
		count ? units_amount(summary_rate(&cell->snapshot->events.items[cell->column->index], count)).text
		      : "-");
}

/* A missing value is blank on the screen. The text format has a dash, so that its lines can be split at spaces. */
char *cell_of_metric(const struct table_cell *cell)
{
	const struct snapshot *const snapshot = cell->snapshot;
	const struct estimate *const estimate = &cell->row->metrics[cell->column->index];

	if (isnan(estimate->value) && snapshot->query.is_interactive)
		return estrdup("");
	return estrdup(units_estimate(&snapshot->metrics.items[cell->column->index], estimate).text);
}

char *cell_of_topdown(const struct table_cell *cell)
{
	const struct topdown_result result = topdown_of(cell->snapshot, cell->row->metrics);

	return topdown_is_known(&result) || cell->snapshot->query.is_interactive
	               ? topdown_bar(&result, cell->glyphs, cell->column->width)
	               : estrdup("-");
}

char *cell_of_bottleneck(const struct table_cell *cell)
{
	const struct topdown_result result = topdown_of(cell->snapshot, cell->row->metrics);
	const struct short_text word = topdown_word(&result);

	return estrdup(*word.text || cell->snapshot->query.is_interactive ? word.text : "-");
}

/* The sparkline is scaled from zero to the row's own peak, so that a steady row is flat. A row that began at the very
 * end of a step did not dip there, so that point is blank. */
char *cell_of_trend(const struct table_cell *cell)
{
	char_vector line = { 0 };
	float peak = 0;
	bool is_first = cell->row->trend[0] <= 0 || cell->snapshot->to_ns <= TREND_POINTS * cell->snapshot->step_ns;

	for (size_t point = 0; point < TREND_POINTS; point++)
		peak = MAX(peak, cell->row->trend[point]);
	for (size_t point = 0; point < TREND_POINTS; point++) {
		const char *const piece =
			cell->row->trend[point] > 0 ? glyphs_height(cell->glyphs, cell->row->trend[point] / peak) : " ";
		const char *const shown = is_first && piece == glyphs_height(cell->glyphs, 0) ? " " : piece;

		is_first &= cell->row->trend[point] <= 0;
		vector_append(&line, shown, strlen(shown));
	}
	vector_push(&line, '\0');
	return line.items;
}

/* The name of an interpreted function means little without its file, but it comes first if there is no room for both.
 */
static char *with_source(const char *symbol, const char *source, int32_t width, const char *ellipsis)
{
	AUTO_FREE char *file = text_escape(source_label(source), ESCAPE_UNPRINTABLE);
	AUTO_FREE char *both = easprintf("%s (%s)", symbol, file);

	return !strstr(symbol, file) && (text_width(symbol) + MIN_SOURCE_WIDTH < width || width >= text_width(both))
	               ? ellipsize_end(both, width, ellipsis)
	               : ellipsize_dotted(symbol, width, ellipsis);
}

/* As in ps, a start that is more than a day before the window's end is shown as a date. */
static char *cell_of_start(const struct snapshot *snapshot, int64_t start_ns)
{
	const bool is_old = (double)snapshot->to_ns - (double)start_ns > 24 * 3600 * (double)SECOND;
	const struct short_text time = time_of_day(snapshot, start_ns, is_old ? TIME_SHORT_DATE : TIME_CLOCK);

	if (*time.text)
		return estrdup(time.text);
	return easprintf("%s%s", start_ns < 0 ? "-" : "+", units_lifetime((uint64_t)llabs(start_ns)).text);
}

/*
 * On the screen this cell also stands for the process's name. That is added in brackets if the command line is unknown
 * or does not have it.
 */
static char *cell_of_command_line(const struct table_cell *cell)
{
	const char *const raw = cell->row->labels[FIELD_CMDLINE].text, *const raw_name =
									       cell->row->labels[FIELD_COMM].text;
	AUTO_FREE char *text = text_escape(raw, ESCAPE_UNPRINTABLE), *name = text_escape(raw_name, ESCAPE_UNPRINTABLE);

	if (!cell->snapshot->query.is_interactive)
		return estrdup(*text ? text : "-");
	if (*raw && strstr(raw, raw_name))
		return ellipsize_command(text, cell->column->width, cell->glyphs->ellipsis);

	AUTO_FREE char *rest =
		ellipsize_command(text, MAX(cell->column->width - text_width(name) - 3, 1), cell->glyphs->ellipsis);
	AUTO_FREE char *both = *name == '[' ? easprintf("%s %s", name, rest) : easprintf("[%s] %s", name, rest);
	return ellipsize_end(text_trim(both), cell->column->width, cell->glyphs->ellipsis);
}

char *cell_of_field(const struct table_cell *cell)
{
	const struct column *const column = cell->column;
	const struct row *const row = cell->row;
	const union label *const label =
		&row->labels[column->index == FIELD_UNIT && *row->labels[FIELD_CONTAINER].text ? FIELD_CONTAINER
	                                                                                       : column->index];
	const char *const ellipsis = cell->glyphs->ellipsis;

	if (column->index == FIELD_CMDLINE)
		return cell_of_command_line(cell);
	if (!label_is_known(column->index, *label))
		return estrdup("-");
	if (column->index == FIELD_STARTED)
		return cell_of_start(cell->snapshot, label->number);
	if (column->index == FIELD_DURATION)
		return estrdup(units_lifetime((uint64_t)label->number).text);
	if (field_is_number(column->index))
		return label->number < 0 ? estrdup("-") : easprintf("%" PRId64, label->number);

	AUTO_FREE char *text = text_escape(
		(column->index == FIELD_OWNER || BIT(column->index) & keys_fields(KEYS_CAUSE)) && !*label->text
			? "-"
			: label->text,
		ESCAPE_UNPRINTABLE);
	if (column->index == FIELD_SYMBOL && row->source)
		return with_source(text, row->source, column->width, ellipsis);
	if (field_infos[column->index].type == FIELD_IS_FUNCTION && *text != '[')
		return ellipsize_symbol(text, column->width, ellipsis);
	if (column->index == FIELD_RESOURCE)
		return ellipsize_resource(text, column->width, ellipsis);
	if (column->index == FIELD_SYMBOL || field_infos[column->index].type == FIELD_IS_PATH)
		return ellipsize_start(text, column->width, ellipsis);
	return ellipsize_end(text, column->width, ellipsis);
}
