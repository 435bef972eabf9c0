#include "ui/views/outline.h"

#include "src/report/layout/units.h"

enum {
	BAR_WIDTH = 10,
	MIN_WIDTH_FOR_BAR = 100,
	STEP_WIDTH = 2
};

struct outline_layout {
	const outline *rows;
	int32_t bar, dso, name; /* the x at which each column starts */
	int32_t hidden_steps;   /* taken off every row's indent, so that the selected row has room for its name */
};

/* Selects a row. A heading is skipped in the given direction, or in the other at an end of the list. */
static void select_row(struct view *view, const outline *rows, int64_t index, int32_t direction)
{
	index = CLAMP(index, 0, (int64_t)rows->count - 1);
	for (; !rows->items[index].node; index += direction)
		if (index + direction < 0 || index + direction == (int64_t)rows->count)
			direction = -direction;
	view_set_position(view, (size_t)index, view->top);
	calls_set_selected(view, rows->items[index].node);
}

static void cleanup_outline(outline *rows)
{
	vector_deinit(rows);
}

#define AUTO_OUTLINE __attribute__((cleanup(cleanup_outline)))

/* Lists the rows, and finds the selected node among them. If it has gone, the row at its index is selected. */
static outline list_and_select(struct view *view)
{
	const outline rows = calls_ops_of(view)->list_rows(view);
	size_t index = view->index;

	vector_for_each(row, &rows)
		if (row->node && row->node->id == calls_view_of(view)->selected_id)
			index = (size_t)(row - rows.items);
	select_row(view, &rows, (int64_t)index, 1);
	return rows;
}

const struct call_node *outline_selected(struct view *view)
{
	AUTO_OUTLINE outline rows = list_and_select(view);

	return rows.items[view->index].node;
}

void outline_move(struct view *view, int64_t lines)
{
	AUTO_OUTLINE outline rows = list_and_select(view);

	select_row(view, &rows, (int64_t)view->index + lines, lines < 0 ? -1 : 1);
	calls_select(view, rows.items[view->index].node);
}

const struct call_node *outline_node_at(struct view *view, size_t line, __attribute__((unused)) int32_t x)
{
	AUTO_OUTLINE outline rows = calls_ops_of(view)->list_rows(view);
	const size_t index = view->top + line;

	return index < rows.count ? rows.items[index].node : NULL;
}

static void draw_branches(struct pen *pen, const outline *rows, const struct outline_row *row, int32_t hidden_steps)
{
	const struct glyphs *const glyphs = pen->theme->glyphs;
	const int32_t x = pen->x, end_x = x + MAX(row->indent - hidden_steps, 0) * STEP_WIDTH;

	pen_printf(pen, STYLE_FAINT, "%*s", end_x - x, "");
	for (const struct outline_row *fork = row->has_siblings ? row
	                                      : row->fork < 0   ? NULL
	                                                        : &rows->items[row->fork];
	     fork && fork->indent > hidden_steps; fork = fork->fork < 0 ? NULL : &rows->items[fork->fork]) {
		pen->x = x + (fork->indent - hidden_steps - 1) * STEP_WIDTH;
		if (fork == row)
			pen_printf(pen, STYLE_FAINT, "%s%s", fork->is_last ? glyphs->arrow_bottom : glyphs->branch,
			           glyphs->dash);
		else if (!fork->is_last)
			pen_put(pen, STYLE_FAINT, glyphs->arrow_line);
	}
	pen->x = end_x;
}

static void draw_share(struct pen *pen, double percent)
{
	if (percent > 0)
		pen_printf(pen, style_of_share(percent), " %5.1f%%", percent);
	else
		pen_put(pen, STYLE_FAINT, "      -");
}

static void draw_row(const struct view *view, struct pen *pen, size_t index, const void *data)
{
	const struct outline_layout *const layout = data;
	const struct outline_row *const row = &layout->rows->items[index];

	if (!row->node) {
		*pen = pen_at(pen->theme, pen->y); /* a heading may use the last column too */
		pen_fill(pen, layout->name);
		pen_put(pen, STYLE_ACCENT, row->heading);
		return;
	}

	const struct calls *const calls = calls_of(view);
	const struct callee *const callee = calls_callee(calls, row->node);
	const double percent = percent_of(row->node->total, calls->whole);
	AUTO_FREE char *bar = glyphs_bar(view->canvas->glyphs, percent / 100, MAX(layout->dso - layout->bar - 1, 0));

	draw_share(pen, percent);
	draw_share(pen, percent_of(row->node->self, calls->whole));
	if (calls->has_deltas)
		pen_printf(pen, style_of_delta(&row->node->delta), " %8s",
		           units_cost_delta(view->state->snapshot, &row->node->delta).text);
	pen_fill(pen, layout->bar);
	pen_put(pen, index == view->index ? STYLE_SELECTED_BAR : style_of_code(callee->code), bar);
	pen_fill(pen, layout->dso);
	pen_put_fitted(pen, style_of_code(callee->code), callee->dso, layout->name - layout->dso - 2);
	pen_fill(pen, layout->name);
	draw_branches(pen, layout->rows, row, layout->hidden_steps);
	pen_printf(pen, STYLE_ACCENT, "%s ", row->mark);

	AUTO_FREE char *name = calls_label(view->canvas, callee, pen_room(pen));
	pen_put(pen,
	        callee->matches                        ? STYLE_MATCH
	        : callee->unnamed                      ? STYLE_FAINT
	        : row->node->self * 20 >= calls->whole ? STYLE_STRONG
	                                               : STYLE_PLAIN,
	        name);
}

static struct outline_layout lay_out(const struct calls *calls, const outline *rows, size_t selected)
{
	const int32_t width = canvas_body_width();
	struct outline_layout layout = { .rows = rows, .bar = calls->has_deltas ? 25 : 16 };

	layout.dso = layout.bar + (width >= MIN_WIDTH_FOR_BAR ? BAR_WIDTH + 1 : 0);
	layout.name = layout.dso + CLAMP(width / 7 + 2, 8, 26);
	layout.hidden_steps = MAX(rows->items[selected].indent - MAX(width - layout.name, 0) / 2 / STEP_WIDTH, 0);
	return layout;
}

void outline_draw(struct view *view)
{
	AUTO_OUTLINE outline rows = list_and_select(view);
	const struct canvas *const canvas = view->canvas;
	const size_t margin = MIN((size_t)canvas->body_height / 4, 3);
	struct pen pen = canvas_title_pen(canvas);
	const struct outline_layout layout = lay_out(calls_of(view), &rows, view->index);

	view_scroll(view, rows.count, margin, margin);
	pen_put(&pen, STYLE_TITLES, "  Total   Self");
	if (calls_of(view)->has_deltas)
		pen_printf(&pen, STYLE_TITLES, "%*s%sCost%s", canvas->snapshot->baseline.compares_totals ? 4 : 2, "",
		           view->canvas->glyphs->delta, canvas->snapshot->baseline.compares_totals ? "" : "/s");
	pen_fill(&pen, layout.dso);
	pen_put(&pen, STYLE_TITLES, "DSO");
	pen_fill(&pen, layout.name);
	pen_put(&pen, STYLE_TITLES,
	        canvas->snapshot->query.is_of_wakers ? calls_ops_of(view)->wakers_title : calls_ops_of(view)->title);
	pen_fill(&pen, pen.limit);
	view_draw_lines(view, rows.count, draw_row, &layout);
}
