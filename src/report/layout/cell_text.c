#include "src/report/layout/cell_text.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/units.h"

char *cell_of_share(const struct layout *layout, const struct column *column, const struct row *row)
{
	(void)column;
	if (row->tallies[layout->snapshot->sorting].samples || row->percent > 0)
		return easprintf("%.1f%%", row->percent);
	return estrdup(row->deltas && row->deltas[SHARE_DELTA].before > 0 ? "gone" : "-");
}

char *cell_of_inclusive(const struct layout *layout, const struct column *column, const struct row *row)
{
	(void)layout;
	(void)column;
	return row->inclusive > 0 ? easprintf("%.1f%%", row->inclusive) : estrdup("-");
}

char *cell_of_before(const struct layout *layout, const struct column *column, const struct row *row)
{
	const double before = row->deltas[SHARE_DELTA].before;

	(void)layout;
	(void)column;
	return before > 0 ? easprintf("%.1f%%", before) : estrdup(row->percent > 0 ? "new" : "-");
}

char *cell_of_cost(const struct layout *layout, const struct column *column, const struct row *row)
{
	const struct delta *const delta = &row->deltas[column->index];

	return estrdup(row->percent > 0 ? format_cost(layout->snapshot, delta->before + delta->change).text : "-");
}

char *cell_of_relative(const struct layout *layout, const struct column *column, const struct row *row)
{
	(void)layout;
	return estrdup(format_relative_change(&row->deltas[column->index]).text);
}

/* In the unit of the column that it follows. Noise has a mark too, for where nothing is dimmed. */
char *cell_of_delta(const struct layout *layout, const struct column *column, const struct row *row)
{
	const struct snapshot *const snapshot = layout->snapshot;
	const struct delta *const delta = &row->deltas[column->index];
	const size_t place = column->index - (size_t)FIRST_EVENT_DELTA;
	const struct event *const event = place < snapshot->events.count ? &snapshot->events.items[place].event : NULL;
	const bool is_time = event && ((int32_t)place == snapshot->clock || event_is_wait(event));
	const char *const mark = delta->is_noise ? "~" : "", *const sign = delta->change < 0 ? "-" : "+";

	if (isnan(delta->change) || (delta->before == 0 && delta->change == 0))
		return estrdup("-");
	if (column->index == COST_DELTA || column->index == INCLUSIVE_COST_DELTA)
		return estrdup(format_cost_change(snapshot, delta).text);
	if (is_time || column->index < FIRST_EVENT_DELTA) {
		const double points = fabs(delta->change) * (is_time ? 100 / (double)SECOND : 1);

		return easprintf("%s%s%.*f", mark, sign, points < 999, points);
	}
	return easprintf("%s%s%s", mark, sign, (event ? format_amount : format_ratio)(fabs(delta->change)).text);
}

/* The largest share fills the column, so that a flat profile has a shape too. */
char *cell_of_bar(const struct layout *layout, const struct column *column, const struct row *row)
{
	return glyphs_bar(layout->glyphs, row->percent / MAX(layout->snapshot->top_percent, 0.1), column->width);
}

char *cell_of_error(const struct layout *layout, const struct column *column, const struct row *row)
{
	(void)column;
	return row->tallies[layout->snapshot->sorting].samples ? easprintf("%.1f", row->error) : estrdup("");
}

char *cell_of_cpu(const struct layout *layout, const struct column *column, const struct row *row)
{
	const double percent =
		percent_of(row->tallies[column->index].count, layout->snapshot->events.items[column->index].open_ns);

	return percent > 0 ? easprintf("%.*f", percent < 9999, percent) : estrdup("-");
}

char *cell_of_latency(const struct layout *layout, const struct column *column, const struct row *row)
{
	const double cycles = mem_branch_stats_latency(row->details);

	(void)layout;
	(void)column;
	return isnan(cycles) ? estrdup("-") : easprintf("%.0f", cycles);
}

char *cell_of_levels(const struct layout *layout, const struct column *column, const struct row *row)
{
	const struct short_text levels = format_levels(row->details, 2);

	return ellipsize_end(*levels.text ? levels.text : "-", column->width, layout->glyphs->ellipsis);
}

char *cell_of_mispredicted(const struct layout *layout, const struct column *column, const struct row *row)
{
	const double percent = mem_branch_stats_mispredicted(row->details);

	(void)layout;
	(void)column;
	return isnan(percent) ? estrdup("-") : easprintf("%.1f", percent);
}

char *cell_of_samples(const struct layout *layout, const struct column *column, const struct row *row)
{
	(void)column;
	return easprintf("%" PRIu64, row->tallies[layout->snapshot->sorting].samples);
}

char *cell_of_event(const struct layout *layout, const struct column *column, const struct row *row)
{
	const uint64_t count = row->tallies[column->index].count;

	return estrdup(count ? format_amount(summary_rate(&layout->snapshot->events.items[column->index], count)).text
	                     : "-");
}

/* Text keeps a dash where the screen is blank, so that its columns can be split at spaces. */
char *cell_of_metric(const struct layout *layout, const struct column *column, const struct row *row)
{
	const struct snapshot *const snapshot = layout->snapshot;
	const struct estimate *const estimate = &row->metrics[column->index];

	if (isnan(estimate->value) && snapshot->query.wants_trend)
		return estrdup("");
	return estrdup(format_estimate(&snapshot->metrics.items[column->index], estimate).text);
}

/* From zero to the row's own peak, so that a steady row is flat. */
char *cell_of_trend(const struct layout *layout, const struct column *column, const struct row *row)
{
	char_vector line = { 0 };
	float peak = 0;

	(void)column;
	for (size_t point = 0; point < TREND_POINTS; point++)
		peak = MAX(peak, row->trend[point]);
	for (size_t point = 0; point < TREND_POINTS; point++) {
		const char *const piece =
			row->trend[point] > 0 ? glyphs_height(layout->glyphs, row->trend[point] / peak) : " ";

		vector_append(&line, piece, strlen(piece));
	}
	vector_push(&line, '\0');
	return line.items;
}

char *cell_of_field(const struct layout *layout, const struct column *column, const struct row *row)
{
	const union label *const label = &row->labels[column->index];
	const char *const ellipsis = layout->glyphs->ellipsis;

	if (field_infos[column->index].is_number)
		return label->number < 0 ? estrdup("-") : easprintf("%" PRId64, label->number);

	AUTO_FREE char *text =
		text_escape(column->index == FIELD_OWNER && !*label->text ? "-" : label->text, ESCAPE_UNPRINTABLE);
	if ((column->index == FIELD_SYMBOL || column->index == FIELD_INLINE) && *text != '[')
		return ellipsize_symbol(text, column->width, ellipsis);
	if (BIT(column->index) & (BIT(FIELD_SYMBOL) | BIT(FIELD_CGROUP) | BIT(FIELD_FILE) | BIT(FIELD_DATA) |
	                          BIT(FIELD_FROM) | BIT(FIELD_TO)))
		return ellipsize_start(text, column->width, ellipsis);
	return ellipsize_end(text, column->width, ellipsis);
}
