/* The table view: one row for each symbol, thread, DSO or other row key. Only the rows on the screen are formatted. */
#include "src/base/text.h"
#include "src/report/layout/describe.h"
#include "src/report/layout/units.h"
#include "ui/core/row_keys.h"
#include "ui/core/topdown_bar.h"
#include "ui/core/zoom.h"

static enum style style_of_cell(const struct snapshot *snapshot, const struct column *column, const struct row *row,
                                const char *text)
{
	if (strcmp(text, "-") == 0 || row->is_idle)
		return STYLE_FAINT;
	switch (column->kind) {
	case COLUMN_SHARE:
		return style_of_share(row->percent);
	case COLUMN_WAIT:
		return style_of_share(percent_of(snapshot_waited_ns(snapshot, row->tallies),
		                                 snapshot->events.items[snapshot->sort_index].open_ns));
	case COLUMN_TIMING:
		return column->index == TIMING_ERRORS ? STYLE_WARM : STYLE_PLAIN;
	case COLUMN_INCLUSIVE:
		return style_of_share(row->inclusive);
	case COLUMN_METRIC:
		return style_of_estimate(&snapshot->metrics.items[column->index], &row->metrics[column->index],
		                         STYLE_PLAIN);
	case COLUMN_BOTTLENECK:
		return style_of_bottleneck(&(struct topdown_result){ snapshot, snapshot->topdown.items, row->metrics });
	case COLUMN_RELATIVE:
		return style_of_delta(&row->deltas[column->index]);
	case COLUMN_DELTA: /* more of a ratio or a share may be good or bad */
		if ((column->id >= FIRST_METRIC_DELTA || column->id == SHARE_DELTA) &&
		    !row->deltas[column->index].is_noise)
			return STYLE_STRONG;
		return style_of_delta(&row->deltas[column->index]);
	case COLUMN_BAR:
		return style_of_code(row->code_kind);
	case COLUMN_ERROR:
	case COLUMN_SAMPLES:
	case COLUMN_TREND:
		return STYLE_FAINT;
	case COLUMN_FIELD:
		if (column->index == FIELD_DSO)
			return style_of_code(row->code_kind);
		if (column->index == FIELD_SYMBOL && row->unnamed)
			return STYLE_FAINT;
		return column->flush_left && row->percent >= WARM_PERCENT ? STYLE_STRONG : STYLE_PLAIN;
	default:
		return STYLE_PLAIN;
	}
}

static void draw_cell(struct pen *pen, const struct column *column, const char *text, enum style style)
{
	pen_fill(pen, column->flush_left ? column->x : MAX(column->x + column->width - text_width(text), pen->x + 1));
	pen_put(pen, style, text);
}

static void draw_states(struct pen *pen, const struct column *column, const struct row *row)
{
	static const enum style styles[TASK_STATE_COUNT] = { STYLE_PLAIN, STYLE_GOOD, STYLE_WARNING, STYLE_FAINT };

	pen_fill(pen, column->x);
	for (size_t point = 0; point < STATE_POINTS; point++)
		pen_put(pen, styles[row->states[point]], pen->theme->glyphs->states[row->states[point]]);
}

static void draw_titles(struct canvas *canvas, const struct layout *layout)
{
	const struct order *const order = &canvas->snapshot->query.order;
	struct pen pen = canvas_title_pen(canvas);

	vector_for_each(column, &layout->columns) {
		const bool sorted = column_is_sorted(column, order),
			   rising = (order->kind == BY_FIELD) != order->inverted;
		AUTO_FREE char *title = easprintf("%s%s", column->title,
		                                  !sorted  ? ""
		                                  : rising ? canvas->glyphs->up
		                                           : canvas->glyphs->down);
		struct order on_click = { 0 };

		draw_cell(&pen, column, title, sorted ? STYLE_SORTED_TITLE : STYLE_TITLES);
		if (column_order(column, &on_click))
			canvas_add_sort_button(canvas, column->x, column->width, on_click);
	}

	AUTO_FREE char *more =
		easprintf("+%zu ratio%s: > ", layout->hidden_metrics, layout->hidden_metrics > 1 ? "s" : "");
	if (layout->hidden_metrics && pen_room(&pen) > text_width(more)) {
		pen_fill(&pen, pen.limit - text_width(more));
		pen_put(&pen, STYLE_TITLES, more);
	}
	pen_fill(&pen, pen.limit);
}

static void draw_row(const struct canvas *canvas, const struct layout *layout, const struct row *row, bool selected,
                     int32_t y)
{
	struct pen pen = { &canvas->theme, y, 0, screen_width(), selected ? STYLE_SELECTED : STYLE_PLAIN };

	vector_for_each(column, &layout->columns) {
		if (column->kind == COLUMN_STATES) {
			draw_states(&pen, column, row);
			continue;
		}

		if (column->kind == COLUMN_TOPDOWN) {
			const struct topdown_result result = topdown_of(canvas->snapshot, row->metrics);

			pen_fill(&pen, column->x);
			topdown_bar_draw(&pen, &result, column->width);
			continue;
		}

		AUTO_FREE char *text = layout_cell(layout, column, row);
		/* A bar in the selection's own colours would look like a hole in it. */
		draw_cell(&pen, column, text,
		          selected && column->kind == COLUMN_BAR ? STYLE_SELECTED_BAR
		                                                 : style_of_cell(canvas->snapshot, column, row, text));
	}
	pen_fill(&pen, pen.limit);
}

static void draw_empty(const struct view *view)
{
	const struct snapshot *const snapshot = view->canvas->snapshot;
	const struct event_summary *const sorting = &snapshot->events.items[snapshot->sort_index];
	AUTO_FREE char *reason = describe_no_rows(snapshot);

	if (*snapshot->query.filter && sorting->total.count)
		canvas_draw_empty(view->canvas, "No row matches the filter.", " Esc clears it.");
	else if (zoom_is_active(view->stack) && snapshot->zoom_percent <= 0 && sorting->total.count)
		canvas_draw_empty(view->canvas, "No samples here in this window.", " Esc goes back.");
	else
		canvas_draw_empty(view->canvas, reason,
		                  sorting->event.counts_only && !snapshot->file ? " e adds one." : "");
}

static void draw(struct view *view)
{
	struct canvas *const canvas = view->canvas;
	struct selection *const selection = view->stack->selection;
	struct layout layout;

	layout_init(&layout, canvas->snapshot, canvas->glyphs, canvas_body_width());
	draw_titles(canvas, &layout);
	if (!canvas->snapshot->rows.count) {
		draw_empty(view);
	} else if (canvas->body_height) {
		const size_t top = selection_scroll(selection, (size_t)canvas->body_height);

		for (int32_t line = 0; line < canvas->body_height; line++) {
			const size_t index = top + (size_t)line;
			const struct row *const row = snapshot_row(canvas->snapshot, index);

			if (row)
				draw_row(canvas, &layout, row, index == selection->cursor.index, canvas->body_y + line);
		}
		canvas_draw_scroll_bar(canvas, top, canvas->snapshot->listed_rows);
	}
	layout_deinit(&layout);
}

/* Whether the selected row is a hot native function, of which most may be the code of others, inlined into it. */
static bool may_hide_inlined(const struct query *query, const struct row *row)
{
	return query->keys == KEYS_SYMBOL && row && row->code_kind == CODE_USER && !row->unnamed &&
	       row->percent >= HOT_PERCENT;
}

static void draw_hints(struct view *view)
{
	const struct ui_state *const state = view->state;
	const struct query *const shown = &state->snapshot->query;
	const struct row *const row = snapshot_row(state->snapshot, view->stack->selection->cursor.index);
	const bool has_code = row && !row->lacks_code;
	const bool has_ended = state->config.is_of_file || state->snapshot->state == RUN_ENDED;
	const bool is_by_inlined = shown->keys == KEYS_INLINED;
	const struct hint hints[] = {
		{ "Enter", "Open", ACTION_OPEN, has_code || (row && keys_finer(shown->keys)) ? 2 : -1 },
		{ "Esc", "Back", ACTION_BACK, zoom_is_active(view->stack) || *state->query.filter ? 1 : -1 },
		{ "W", "Waker's stack", ACTION_WAKERS, shown->keys & KEYS_WAKER && row && !row->lacks_waker ? 2 : -1 },
		{ "c", "Callers", ACTION_CALLERS,
		  !row || !state_can_show_calls(state) ? -1
		  : shown->keys & KEYS_CODE            ? 3
		                                       : 9 },
		hint_inlined(is_by_inlined, is_by_inlined || may_hide_inlined(shown, row) ? 3 : -1),
		{ "/", "Filter", ACTION_SEARCH, 3 },
		{ "<>", "Sort", ACTION_SORT_NEXT, 5 },
		{ "Tab", "Next event", ACTION_NEXT_EVENT, state->snapshot->events.count > 1 ? 9 : -1 },
		{ "e", "Events", ACTION_EVENTS, has_ended ? -1 : 7 },
		{ "m", "Metrics", ACTION_METRICS, 8 },
		hint_pause(&state->query, state->config.is_of_file || (has_ended && shown->follows_latest) ? -1 : 4),
		{ "-+", "Zoom", ACTION_NARROW, state->snapshot->is_of_folder ? 2 : -1 },
		{ "[]", "Rewind", ACTION_EARLIER, 4 },
		{ "T", "Time", ACTION_GO_TO_TIME, state->snapshot->is_of_folder ? 2 : -1 },
		{ "p", "Peak", ACTION_PEAK, state->snapshot->is_of_folder ? 2 : 13 },
		{ "b", "Baseline", ACTION_BASELINE,
		  state->query.follows_latest && !state->query.baseline.kind ? 6 : 3 },
		{ "w", "Save", ACTION_SAVE, 10 },
		{ "a", "Annotate", ACTION_ANNOTATE, has_code ? 9 : -1 },
		{ "k", "Kernel", ACTION_ZOOM_KERNEL, 11 },
		{ "i", "Details", ACTION_DETAILS, row ? 10 : -1 },
		{ "z", "Restart", ACTION_RESTART, has_ended ? -1 : 12 },
		{ "o", "Output", ACTION_OUTPUT,
		  state->has_failed           ? 2
		  : state->config.has_command ? 7
		                              : -1 },
	};

	canvas_draw_hints(view->canvas, hints, ARRAY_SIZE(hints));
}

static void move(struct view *view, int64_t lines)
{
	selection_move(view->stack->selection, lines);
}

/* Zooms to the selected row, and groups its samples by the next finer keys. */
static bool drill_down(struct view *view)
{
	const struct row *const row = selection_row(view->stack->selection);
	const uint32_t keys = view->state->query.keys;

	if (!row || !keys_finer(keys))
		return false;

	AUTO_FREE char *breadcrumb = keys_breadcrumb(keys, row->labels);
	struct zoom *const zoom = keys & ~view->state->query.zoom.keys ? zoom_push(view->stack, breadcrumb)
	                                                               : &state_requery(view->state)->zoom;

	zoom->keys |= keys;
	for (uint32_t key = 0; key < KEY_COUNT; key++)
		if (keys & BIT(key))
			zoom->id.parts[key] = row->id.parts[key];
	zoom_set_row_keys(view->stack, keys_finer(keys));
	return true;
}

static bool click(struct view *view, size_t line, __attribute__((unused)) int32_t x)
{
	const struct row_cursor cursor = view->stack->selection->cursor;
	const size_t index = cursor.top + line;

	if (index == cursor.index && cursor.is_pinned)
		return true;
	if (index < view->state->snapshot->listed_rows)
		move(view, (int64_t)index - (int64_t)cursor.index);
	return false;
}

static struct view_item selected(struct view *view)
{
	const struct row *const row = selection_row(view->stack->selection);

	return (struct view_item){ .function = row ? &row->function : NULL, .row = row };
}

/* The table's cursor is in ui/core/selection.h, as the query's viewport depends on it under any view. */
const struct view_ops table_view = {
	.size = sizeof(struct view),
	.notice_lines = SPARE_LINES,
	.draw = draw,
	.draw_hints = draw_hints,
	.move = move,
	.open = drill_down,
	.click = click,
	.selected = selected,
};
