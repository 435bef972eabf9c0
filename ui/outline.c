#include "ui/outline.h"

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/units.h"
#include "ui/parts.h"

enum {
	BAR_WIDTH = 10,
	LEAST_WIDTH_FOR_BAR = 100,
	STEP_WIDTH = 2
};

/* Where the columns start. */
struct columns {
	int32_t bar, dso, name;
	int32_t hidden_steps; /* of every row's indent, so that the selected one has room */
};

/* A heading passes the selection on, in the direction that it came from if it can. */
static void select_row(struct ui *ui, const outline *rows, int64_t index, int32_t direction)
{
	index = CLAMP(index, 0, (int64_t)rows->count - 1);
	for (; !rows->items[index].node; index += direction)
		if (index + direction < 0 || index + direction == (int64_t)rows->count)
			direction = -direction;
	ui->browsing.place.index = (size_t)index;
	ui->browsing.place.id = rows->items[index].node->id;
}

static void cleanup_outline(outline *rows)
{
	vector_deinit(rows);
}

#define AUTO_OUTLINE __attribute__((cleanup(cleanup_outline)))

/* Makes the selection one of the rows: the one that it was, or else the one in its place. */
static outline list_and_settle(struct ui *ui)
{
	const outline rows = calls_view_of(ui)->list_rows(ui);
	struct call_place *const place = &ui->browsing.place;

	vector_for_each(row, &rows)
		if (row->node && row->node->id == place->id)
			place->index = (size_t)(row - rows.items);
	select_row(ui, &rows, (int64_t)place->index, 1);
	return rows;
}

const struct call_node *outline_settle(struct ui *ui)
{
	AUTO_OUTLINE outline rows = list_and_settle(ui);

	return rows.items[ui->browsing.place.index].node;
}

void outline_move(struct ui *ui, int64_t lines)
{
	AUTO_OUTLINE outline rows = list_and_settle(ui);

	select_row(ui, &rows, (int64_t)ui->browsing.place.index + lines, lines < 0 ? -1 : 1);
	calls_select(ui, rows.items[ui->browsing.place.index].node);
}

const struct call_node *outline_node_at(struct ui *ui, int32_t line, __attribute__((unused)) int32_t x)
{
	AUTO_OUTLINE outline rows = calls_view_of(ui)->list_rows(ui);
	const size_t index = ui->browsing.place.top + (size_t)line;

	return index < rows.count ? rows.items[index].node : NULL;
}

static void draw_branches(const struct ui *ui, struct pen *pen, const outline *rows, const struct outline_row *row,
                          int32_t hidden_steps, enum style style)
{
	const struct glyphs *const glyphs = ui->glyphs;
	const int32_t x = pen->x, end_x = x + MAX(row->indent - hidden_steps, 0) * STEP_WIDTH;

	pen_fill(pen, style, end_x);
	for (const struct outline_row *fork = row->has_siblings ? row
	                                      : row->fork < 0   ? NULL
	                                                        : &rows->items[row->fork];
	     fork && fork->indent > hidden_steps; fork = fork->fork < 0 ? NULL : &rows->items[fork->fork]) {
		pen->x = x + (fork->indent - hidden_steps - 1) * STEP_WIDTH;
		if (fork == row)
			pen_printf(pen, style, "%s%s", fork->is_last ? glyphs->arrow_bottom : glyphs->branch,
			           glyphs->dash);
		else if (!fork->is_last)
			pen_put(pen, style, glyphs->arrow_line);
	}
	pen->x = end_x;
}

static void draw_share(struct pen *pen, double percent, bool selected)
{
	if (percent > 0)
		pen_printf(pen, selected ? STYLE_SELECTED : style_of_share(percent), " %5.1f%%", percent);
	else
		pen_put(pen, selected ? STYLE_SELECTED : STYLE_FAINT, "      -");
}

static void draw_row(const struct ui *ui, const outline *rows, size_t index, const struct columns *columns, int32_t y)
{
	const struct calls *const calls = &ui->snapshot->calls;
	const struct outline_row *const row = &rows->items[index];
	const struct callee *const callee = calls_callee(calls, row->node);
	const bool selected = index == ui->browsing.place.index;
	const enum style gap = selected ? STYLE_SELECTED : STYLE_PLAIN;
	const double percent = percent_of(row->node->total, calls->whole);
	AUTO_FREE char *bar = glyphs_bar(ui->glyphs, percent / 100, MAX(columns->dso - columns->bar - 1, 0));
	AUTO_FREE char *escaped = text_escape(callee->dso, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *dso = ellipsize_end(escaped, columns->name - columns->dso - 2, ui->glyphs->ellipsis);
	struct pen pen = pen_at(&ui->theme, y);

	pen.limit = ui_table_width();
	draw_share(&pen, percent, selected);
	draw_share(&pen, percent_of(row->node->self, calls->whole), selected);
	if (calls->has_deltas)
		pen_printf(&pen, selected ? gap : style_of_delta(&row->node->delta), " %8s",
		           units_cost_delta(ui->snapshot, &row->node->delta).text);
	pen_fill(&pen, gap, columns->bar);
	pen_put(&pen, selected ? STYLE_SELECTED_BAR : style_of_code(callee->code), bar);
	pen_fill(&pen, gap, columns->dso);
	pen_put(&pen, selected ? gap : style_of_code(callee->code), dso);
	pen_fill(&pen, gap, columns->name);
	draw_branches(ui, &pen, rows, row, columns->hidden_steps, selected ? gap : STYLE_FAINT);
	pen_printf(&pen, selected ? gap : STYLE_ACCENT, "%s ", row->mark);

	AUTO_FREE char *name = calls_label(ui, callee, pen_room(&pen));
	pen_put(&pen,
	        selected                               ? gap
	        : callee->matches                      ? STYLE_MATCH
	        : callee->unnamed                      ? STYLE_FAINT
	        : row->node->self * 20 >= calls->whole ? STYLE_STRONG
	                                               : STYLE_PLAIN,
	        name);
	pen_fill(&pen, gap, pen.limit);
}

static struct columns choose_columns(const struct calls *calls, const struct outline_row *selected)
{
	const int32_t width = ui_table_width();
	struct columns columns = { .bar = calls->has_deltas ? 25 : 16 };

	columns.dso = columns.bar + (width >= LEAST_WIDTH_FOR_BAR ? BAR_WIDTH + 1 : 0);
	columns.name = columns.dso + CLAMP(width / 7 + 2, 8, 26);
	columns.hidden_steps = MAX(selected->indent - MAX(width - columns.name, 0) / 2 / STEP_WIDTH, 0);
	return columns;
}

void outline_draw(struct ui *ui, const char *title, int32_t y, int32_t end_y)
{
	AUTO_OUTLINE outline listed = list_and_settle(ui);
	const outline *const rows = &listed;
	struct call_place *const place = &ui->browsing.place;
	const size_t height = (size_t)MAX(ui->body_height, 1), margin = MIN(height / 4, 3);
	struct pen pen = pen_at(&ui->theme, y);

	place->top = CLAMP(place->top, minus_or_zero(place->index + margin + 1, height),
	                   minus_or_zero(place->index, margin));
	place->top = MIN(place->top, minus_or_zero(rows->count, height));

	const struct columns columns = choose_columns(&ui->snapshot->calls, &rows->items[place->index]);
	pen_put(&pen, STYLE_TITLES, "  Total   Self");
	if (ui->snapshot->calls.has_deltas)
		pen_printf(&pen, STYLE_TITLES, "%*s%sCost%s", ui->snapshot->baseline.is_of_runs ? 4 : 2, "",
		           ui->glyphs->delta, ui->snapshot->baseline.is_of_runs ? "" : "/s");
	pen_fill(&pen, STYLE_TITLES, columns.dso);
	pen_put(&pen, STYLE_TITLES, "DSO");
	pen_fill(&pen, STYLE_TITLES, columns.name);
	pen_put(&pen, STYLE_TITLES, title);
	pen_fill(&pen, STYLE_TITLES, pen.limit);
	for (size_t index = place->top; ++y < end_y && index < rows->count; index++) {
		pen = pen_at(&ui->theme, y);
		pen.x = columns.name;
		if (rows->items[index].node)
			draw_row(ui, rows, index, &columns, y);
		else
			pen_put(&pen, STYLE_ACCENT, rows->items[index].heading);
	}
	if (ui->body_height)
		scroll_bar_draw(ui, place->top, rows->count);
}
