#include "ui/chrome/footer.h"

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"

enum {
	NOTICE_MIN_HEIGHT = 10,
	KEYS_MIN_HEIGHT = 5,
	LINES_PER_NOTICE = 18,
	LINES_PER_MESSAGE_LINE = 6,
	LINES_AROUND_ROWS = 4
};

static void draw_search_field(const struct view *view)
{
	const char *const hint =
		view->ops->is_modal ? "Enter Toggle  Tab Toggle and stay  Esc Close " : "Enter Keep  Esc Clear ";
	struct pen pen = pen_at(&view->canvas->theme, screen_height() - 1);

	pen_put(&pen, STYLE_ACCENT, view->ops->search ? " Search: " : " Filter: ");

	AUTO_FREE char *escaped = text_escape(view_search_text(view), ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_start(escaped, MAX(pen_room(&pen) - 2, 1), view->canvas->glyphs->ellipsis);

	pen_put(&pen, STYLE_STRONG, fitted);
	pen_put(&pen, STYLE_SELECTED, " ");
	if (pen_room(&pen) > text_width(hint) + 1) {
		pen_fill(&pen, pen.limit - text_width(hint));
		pen_put(&pen, STYLE_FAINT, hint);
	}
}

static void draw_notice(struct canvas *canvas, const struct notice *notice, size_t more, int32_t y)
{
	struct pen pen = pen_at(&canvas->theme, y);
	AUTO_FREE char *rest = more ? easprintf(" +%zu", more) : estrdup("");
	const bool is_minor =
		notice->kind == NOTICE_NO_PMU || notice->kind == NOTICE_SKID || notice->kind == NOTICE_COUNT_ONLY;

	pen_put(&pen, STYLE_ACCENT, " ! ");
	pen_put_fitted(&pen, is_minor ? STYLE_FAINT : STYLE_WARNING, notice->text, pen.limit - 4 - text_width(rest));
	pen_put(&pen, STYLE_ACCENT, rest);
	canvas_add_button(canvas, &pen, 0, ACTION_NOTICES);
}

/* Draws the most urgent notice, and more if the screen is tall or the view leaves room. Returns their first line. */
static int32_t draw_notices(const struct view *view, int32_t top_y, int32_t end_y)
{
	const struct snapshot *const snapshot = view->canvas->snapshot;
	const notice_vector *const notices = &snapshot->notices;
	const int64_t spare = view->ops->notice_lines != SPARE_LINES
	                              ? view->ops->notice_lines
	                              : (int64_t)end_y - top_y - LINES_AROUND_ROWS - (int64_t)snapshot->listed_rows;
	const size_t shown = MIN(notices->count, (size_t)MAX(spare, MAX(screen_height() / LINES_PER_NOTICE, 1)));

	end_y -= (int32_t)shown;
	for (size_t i = 0; i < shown; i++)
		draw_notice(view->canvas, &notices->items[i], i + 1 == shown ? notices->count - shown : 0,
		            end_y + (int32_t)i);
	return end_y;
}

static int32_t draw_message(const struct canvas *canvas, const char *message, int32_t end_y)
{
	string_vector lines = { 0 };

	text_wrap(message, screen_width() - 2, &lines);

	const int32_t y = end_y - MIN((int32_t)lines.count, screen_height() / LINES_PER_MESSAGE_LINE);
	canvas_draw_paragraph(canvas, STYLE_STRONG, message, 1, y, end_y);
	string_vector_deinit(&lines);
	return y;
}

int32_t footer_draw(struct view *view, int32_t top_y)
{
	int32_t y = screen_height();

	if (view->stack->is_typing || view->ops->is_modal)
		draw_search_field(view);
	else if (y >= KEYS_MIN_HEIGHT)
		view->ops->draw_hints(view);
	else
		return y;
	if (y-- < NOTICE_MIN_HEIGHT)
		return y;
	if (*view->state->message)
		return draw_message(view->canvas, view->state->message, y);
	return view->ops->notice_lines ? draw_notices(view, top_y, y) : y;
}
