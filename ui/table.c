/* The table of rows. Only those on the screen are formatted. */
#include "src/base/text.h"
#include "src/report/layout/describe.h"
#include "src/report/layout/units.h"
#include "ui/parts.h"

#define HOT_PERCENT 20.0
#define WARM_PERCENT 5.0

enum style style_of_share(double percent)
{
	return percent >= HOT_PERCENT ? STYLE_HOT : percent >= WARM_PERCENT ? STYLE_WARM : STYLE_PLAIN;
}

enum style style_of_code(enum code_kind code)
{
	static const enum style styles[] = { [CODE_MIXED] = STYLE_GENERATED,
		                             [CODE_USER] = STYLE_USER,
		                             [CODE_KERNEL] = STYLE_KERNEL,
		                             [CODE_GENERATED] = STYLE_GENERATED,
		                             [CODE_OTHER] = STYLE_FAINT };

	return styles[code];
}

enum style style_of_delta(const struct delta *delta)
{
	return delta->is_noise ? STYLE_FAINT : delta->change < 0 ? STYLE_GOOD : STYLE_BAD;
}

enum style style_of_estimate(const struct metric_summary *metric, const struct estimate *estimate, enum style otherwise)
{
	if (metric->doubt)
		return STYLE_FAINT;
	return estimate->verdict == VERDICT_BAD    ? STYLE_BAD
	       : estimate->verdict == VERDICT_POOR ? STYLE_WARNING
	                                           : otherwise;
}

static enum style style_of(const struct snapshot *snapshot, const struct column *column, const struct row *row,
                           const char *text)
{
	if (strcmp(text, "-") == 0)
		return STYLE_FAINT;
	switch (column->kind) {
	case COLUMN_SHARE:
		return style_of_share(row->percent);
	case COLUMN_INCLUSIVE:
		return style_of_share(row->inclusive);
	case COLUMN_METRIC:
		return style_of_estimate(&snapshot->metrics.items[column->index], &row->metrics[column->index],
		                         STYLE_PLAIN);
	case COLUMN_RELATIVE:
		return style_of_delta(&row->deltas[column->index]);
	case COLUMN_DELTA: /* more of a ratio or a share may be good or bad */
		if ((column->id >= FIRST_METRIC_DELTA || column->id == SHARE_DELTA) &&
		    !row->deltas[column->index].is_noise)
			return STYLE_STRONG;
		return style_of_delta(&row->deltas[column->index]);
	case COLUMN_BAR:
		return style_of_code(row->code);
	case COLUMN_ERROR:
	case COLUMN_SAMPLES:
	case COLUMN_TREND:
		return STYLE_FAINT;
	case COLUMN_FIELD:
		if (column->index == FIELD_DSO)
			return style_of_code(row->code);
		if (column->index == FIELD_SYMBOL && row->unnamed)
			return STYLE_FAINT;
		return column->flush_left && row->percent >= WARM_PERCENT ? STYLE_STRONG : STYLE_PLAIN;
	default:
		return STYLE_PLAIN;
	}
}

/* `gap` is the style of the spaces before it. */
static void draw_cell(struct pen *pen, const struct column *column, const char *text, enum style style, enum style gap)
{
	pen_fill(pen, gap,
	         column->flush_left ? column->x : MAX(column->x + column->width - text_width(text), pen->x + 1));
	pen_put(pen, style, text);
}

static void draw_titles(struct ui *ui, const struct layout *layout, int32_t y)
{
	const struct order *const order = &ui->snapshot->query.order;
	struct pen pen = pen_at(&ui->theme, y);

	vector_for_each(column, &layout->columns) {
		const bool sorted = column_is_sorted(column, order),
			   rising = (order->kind == BY_FIELD) != order->inverted;
		AUTO_FREE char *title = easprintf("%s%s", column->title,
		                                  !sorted  ? ""
		                                  : rising ? ui->glyphs->up
		                                           : ui->glyphs->down);
		struct hot_spot spot = { .y = y, .from_x = column->x, .to_x = column->x + column->width };

		draw_cell(&pen, column, title, sorted ? STYLE_SORTED_TITLE : STYLE_TITLES, STYLE_TITLES);
		if (column_order(column, &spot.order))
			vector_push(&ui->hot_spots, spot);
	}

	AUTO_FREE char *more =
		easprintf("+%zu ratio%s: > ", layout->hidden_metrics, layout->hidden_metrics > 1 ? "s" : "");
	if (layout->hidden_metrics && pen_room(&pen) > text_width(more)) {
		pen_fill(&pen, STYLE_TITLES, pen.limit - text_width(more));
		pen_put(&pen, STYLE_TITLES, more);
	}
	pen_fill(&pen, STYLE_TITLES, pen.limit);
}

static void draw_row(const struct ui *ui, const struct layout *layout, size_t index, int32_t y)
{
	const struct row *const row = snapshot_row(ui->snapshot, index);
	const bool selected = index == ui->selection.index;
	const enum style gap = selected ? STYLE_SELECTED : STYLE_PLAIN;
	struct pen pen = pen_at(&ui->theme, y);

	vector_for_each(column, &layout->columns) {
		AUTO_FREE char *text = layout_cell(layout, column, row);

		/* A bar in the selection's own colours would look like a hole in it. */
		const enum style style = !selected                    ? style_of(ui->snapshot, column, row, text)
		                         : column->kind == COLUMN_BAR ? STYLE_SELECTED_BAR
		                                                      : STYLE_SELECTED;

		draw_cell(&pen, column, text, style, gap);
	}
	pen_fill(&pen, gap, pen.limit);
}

static void draw_emptiness(const struct ui *ui)
{
	const struct snapshot *const snapshot = ui->snapshot;
	const struct event_summary *const sorting = &snapshot->events.items[snapshot->sorting];
	struct pen pen = pen_at(&ui->theme, ui->body_y + (ui->body_height > 2));
	AUTO_FREE char *why = describe_no_rows(snapshot);

	if (*snapshot->query.filter && sorting->total.count)
		pen_put(&pen, STYLE_FAINT, "  No row matches the filter. Esc clears it.");
	else if (ui->levels.count && snapshot->zoom_percent <= 0 && sorting->total.count)
		pen_put(&pen, STYLE_FAINT, "  No samples here in this window. Esc goes back.");
	else
		pen_printf(&pen, STYLE_FAINT, "  %s%s", why,
		           sorting->event.counts_only && !snapshot->file ? " e adds one." : "");
}

void scroll_bar_draw(const struct ui *ui, size_t top, size_t total)
{
	const size_t height = (size_t)ui->body_height;

	if (total <= height)
		return;

	const size_t length = MAX(height * height / total, 1), start = top * (height - length) / (total - height);
	for (size_t line = start; line < start + length; line++) {
		struct pen pen = pen_at(&ui->theme, ui->body_y + (int32_t)line);

		pen.x = pen.limit - 1;
		pen_put(&pen, STYLE_FAINT, ui->glyphs->scroll);
	}
}

/* Within the rows that have come. */
static void scroll_to_selection(struct selection *selection, const struct snapshot *snapshot, size_t height)
{
	const size_t first = snapshot->first_row, end = first + snapshot->rows.count;

	selection->index = CLAMP(selection->index, first, end - 1);
	selection->top = CLAMP(selection->top, minus_or_zero(selection->index + 1, height), selection->index);
	selection->top = MAX(MIN(selection->top, minus_or_zero(end, height)), first);
}

void table_draw(struct ui *ui, int32_t y, int32_t end_y)
{
	const size_t count = ui->snapshot->rows.count;
	struct selection selection = ui->selection;
	struct layout layout;

	layout_init(&layout, ui->snapshot, ui->glyphs, ui_table_width());
	draw_titles(ui, &layout, y);
	if (ui->body_height && !count)
		draw_emptiness(ui);
	if (ui->body_height && count) {
		scroll_to_selection(&selection, ui->snapshot, (size_t)ui->body_height);
		if (ui->snapshot->query.serial == ui->query.serial)
			ui->selection = selection;
		for (size_t index = selection.top; ++y < end_y && snapshot_row(ui->snapshot, index); index++)
			draw_row(ui, &layout, index, y);
		scroll_bar_draw(ui, selection.top, ui->snapshot->listed_rows);
	}
	layout_deinit(&layout);
}
