#include "ui/chrome/footer.h"

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"

enum {
	NOTICE_MIN_HEIGHT = 10,
	KEYS_MIN_HEIGHT = 5,
	LINES_PER_NOTICE = 18,
	LINES_PER_MESSAGE_LINE = 6,
	LINES_PER_OUTPUT_LINE = 4,
	MAX_NOTICE_LINES = 3,
	LINES_PER_NOTICE_LINE = 8,
	NOTICE_MARGIN = 3,
	LINES_AROUND_ROWS = 4
};

static void draw_search_field(const struct view *view)
{
	const char *const hint = view->ops->prompt     ? "Enter Go  Esc Close "
	                         : view->ops->is_modal ? "Enter Toggle  Tab Toggle and stay  Esc Close "
	                                               : "Enter Keep  Esc Clear ";
	struct pen pen = pen_at(&view->canvas->theme, screen_height() - 1);

	pen_printf(&pen, STYLE_ACCENT, " %s: ",
	           view->ops->prompt   ? view->ops->prompt
	           : view->ops->search ? "Search"
	                               : "Filter");

	AUTO_FREE char *escaped = text_escape(view_search_text(view), ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_start(escaped, MAX(pen_room(&pen) - 2, 1), view->canvas->glyphs->ellipsis);

	pen_put(&pen, STYLE_STRONG, fitted);
	pen_put(&pen, STYLE_SELECTED, " ");
	if (pen_room(&pen) > text_width(hint) + 1) {
		pen_fill(&pen, pen.limit - text_width(hint));
		pen_put(&pen, STYLE_FAINT, hint);
	}
}

/* Whether the notice says that what is on the screen is wrong, incomplete or empty, and so stays while it holds. */
static bool stays(enum notice_kind kind)
{
	switch (kind) {
	case NOTICE_USER_ONLY: /* the header goes on saying these two */
	case NOTICE_STACKS:
	case NOTICE_SUMMARY:
	case NOTICE_TARGET_MISSING:
	case NOTICE_NO_SANDBOX:
	case NOTICE_NO_BPF:
	case NOTICE_RATE_CLAMPED:
	case NOTICE_SKID:
	case NOTICE_RUNTIME:
	case NOTICE_GIL:
	case NOTICE_NO_LINES:
	case NOTICE_NO_SYMBOLS:
	case NOTICE_COUNT_ONLY:
	case NOTICE_NO_PMU:
		return false;
	default:
		return true;
	}
}

struct footer_notice {
	const struct notice *notice;
	string_vector lines;
};

/* Wraps the text to at most `most` lines. The last is left too long, to be ellipsized. */
static string_vector wrap_notice(const char *text, size_t most)
{
	string_vector lines = { 0 };

	text_wrap(text, screen_width() - NOTICE_MARGIN - 1, &lines);
	while (lines.count > most) {
		AUTO_FREE char *last = lines.items[--lines.count], *before = lines.items[lines.count - 1];

		lines.items[lines.count - 1] = easprintf("%s %s", before, last);
	}
	return lines;
}

static int32_t draw_notice(struct canvas *canvas, const struct footer_notice *shown, int32_t end_y)
{
	const enum notice_kind kind = shown->notice->kind;
	const bool is_minor = kind == NOTICE_NO_PMU || kind == NOTICE_SKID || kind == NOTICE_COUNT_ONLY;

	for (size_t i = shown->lines.count; i--;) {
		struct pen pen = pen_at(&canvas->theme, --end_y);

		pen_put(&pen, STYLE_ACCENT, i ? "   " : " ! ");
		pen_put_fitted(&pen, is_minor ? STYLE_FAINT : STYLE_WARNING, shown->lines.items[i],
		               pen.limit - NOTICE_MARGIN - 1);
		canvas_add_button(canvas, &pen, 0, ACTION_NOTICES);
	}
	return end_y;
}

/*
 * Draws the most urgent notice, and more if the screen is tall or the view leaves room. A new notice is wrapped. After
 * a while it shrinks to one line or, unless it stays, gives way to the next. Returns their first line.
 */
static int32_t draw_notices(const struct view *view, int32_t top_y, int32_t end_y)
{
	struct canvas *const canvas = view->canvas;
	const uint64_t time_ns = now_ns();
	const int64_t spare = view->ops->notice_lines != SPARE_LINES ? view->ops->notice_lines
	                                                             : (int64_t)end_y - top_y - LINES_AROUND_ROWS -
	                                                                       (int64_t)canvas->snapshot->listed_rows;
	const size_t most_lines = (size_t)CLAMP(screen_height() / LINES_PER_NOTICE_LINE, 1, MAX_NOTICE_LINES);
	int64_t room = MAX(spare, MAX(screen_height() / LINES_PER_NOTICE, 1));
	VECTOR(struct footer_notice) shown = { 0 };

	vector_for_each(notice, &canvas->snapshot->notices) {
		const bool is_new = notice_timer_is_new(&canvas->notice_timer, notice, time_ns);

		if (room <= 0 || (!is_new && !stays(notice->kind)))
			continue;
		notice_timer_start(&canvas->notice_timer, notice, time_ns);
		vector_push(&shown,
		            (struct footer_notice){ notice, wrap_notice(notice->text, is_new ? most_lines : 1) });
		room -= (int64_t)shown.items[shown.count - 1].lines.count;
	}
	canvas_set_hidden_notices(canvas, canvas->snapshot->notices.count - shown.count);
	for (size_t i = shown.count; i--;) {
		end_y = draw_notice(canvas, &shown.items[i], end_y);
		string_vector_deinit(&shown.items[i].lines);
	}
	vector_deinit(&shown);
	return end_y;
}

/* Draws the end of what a failed command has written. Returns its first line. */
static int32_t draw_output(const struct view *view, int32_t top_y, int32_t end_y)
{
	const size_t room =
		(size_t)CLAMP(end_y - top_y - LINES_AROUND_ROWS, 0, screen_height() / LINES_PER_OUTPUT_LINE);
	string_vector lines = state_last_output(view->state, room), wrapped = { 0 };

	vector_for_each(line, &lines)
		text_wrap(*line, screen_width() - 2, &wrapped);
	for (size_t i = wrapped.count; i > minus_or_zero(wrapped.count, room); i--) {
		struct pen pen = pen_at(&view->canvas->theme, --end_y);

		pen_printf(&pen, STYLE_STRONG, " %s", wrapped.items[i - 1]);
	}
	if (wrapped.count) {
		struct pen pen = { &view->canvas->theme, --end_y, 0, screen_width(), STYLE_TITLES };

		pen_put(&pen, STYLE_TITLES, " The command failed. Its output ends with this; o shows more");
		pen_fill(&pen, pen.limit);
		canvas_add_button(view->canvas, &pen, 0, ACTION_OUTPUT);
	}
	string_vector_deinit(&lines);
	string_vector_deinit(&wrapped);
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

/* Draws what is above the key bar, which is on line `end_y`. Returns its first line. */
static int32_t draw_above_keys(struct view *view, int32_t top_y, int32_t end_y)
{
	if (view->ops->notice_lines)
		canvas_set_hidden_notices(view->canvas, view->canvas->snapshot->notices.count);
	if (screen_height() < NOTICE_MIN_HEIGHT)
		return end_y;
	if (*view->state->message)
		return draw_message(view->canvas, view->state->message, end_y);
	if (!view->ops->notice_lines)
		return end_y;
	end_y = draw_notices(view, top_y, end_y);
	return view->state->shows_failure ? draw_output(view, top_y, end_y) : end_y;
}

int32_t footer_draw(struct view *view, int32_t top_y)
{
	const bool is_typing = view->stack->is_typing || view->ops->is_modal;

	if (!is_typing && screen_height() < KEYS_MIN_HEIGHT)
		return screen_height();

	const int32_t y = draw_above_keys(view, top_y, screen_height() - 1);
	if (is_typing)
		draw_search_field(view);
	else
		view->ops->draw_hints(view);
	return y;
}
