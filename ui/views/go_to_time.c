/* The page that asks for a time. It shows what the text means as it is typed. */
#include "src/report/layout/time_of_day.h"
#include "ui/core/dated_window.h"
#include "ui/core/view.h"

struct time_view {
	struct view view;
	bool is_refused; /* Enter was pressed on this text, which names no window */
};

static int32_t draw_paragraph(const struct view *view, enum style style, const char *text, int32_t y)
{
	const struct canvas *const canvas = view->canvas;

	return canvas_draw_paragraph(canvas, style, text, 2, y + 1, canvas->body_y + canvas->body_height);
}

static void draw(struct view *view)
{
	const struct snapshot *const snapshot = view->canvas->snapshot;
	const uint64_t began_ns = snapshot->began_ns;
	const struct span limits = dated_window_limits(snapshot);
	AUTO_FREE char *recorded =
		easprintf("Recorded: %s", calendar_range(began_ns + limits.from_ns, began_ns + limits.to_ns).text);
	struct span window;
	struct error error;

	canvas_draw_title(view->canvas, "Go to a time");

	int32_t y = draw_paragraph(view, STYLE_PLAIN, recorded, view->canvas->body_y);
	y = draw_paragraph(
		view, STYLE_FAINT,
		"Type 03:00, yesterday 03:00:20, 2026-12-28 03:00, or -10m. \"03:00 to 03:10\" also sets the "
		"window's length.",
		y);
	if (dated_window_parse(view->state, view->search, &window, &error)) {
		AUTO_FREE char *meaning = easprintf(
			"Enter shows %s", calendar_range(began_ns + window.from_ns, began_ns + window.to_ns).text);

		draw_paragraph(view, STYLE_GOOD, meaning, y);
	} else if (((struct time_view *)view)->is_refused) {
		draw_paragraph(view, STYLE_WARNING, error.message, y);
	}
}

static bool act(struct view *view, enum action action)
{
	struct span window;
	struct error ignored;

	if (action != ACTION_OPEN)
		return action == ACTION_TOGGLE_ITEM;
	if (dated_window_parse(view->state, view->search, &window, &ignored))
		dated_window_set(view->state, window);
	else if (*view->search)
		return ((struct time_view *)view)->is_refused = true;
	return view_close(view);
}

static void search(struct view *view)
{
	((struct time_view *)view)->is_refused = false;
}

static void move(UNUSED struct view *view, UNUSED int64_t lines)
{
}

static bool can_open(struct view *from)
{
	const struct snapshot *const snapshot = from->state->snapshot;

	if (snapshot && !snapshot_has_time_of_day(snapshot))
		state_set_message(from->state, "This profile does not say when it was taken.");
	return snapshot && snapshot_has_time_of_day(snapshot) && snapshot->history.count;
}

const struct view_ops go_to_time_view = {
	.size = sizeof(struct time_view),
	.is_modal = true,
	.prompt = "Time",
	.can_open = can_open,
	.draw = draw,
	.move = move,
	.open = view_close,
	.back = view_close,
	.search = search,
	.act = act,
};
