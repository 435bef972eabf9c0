#include "ui/core/canvas.h"

#include <curses.h>

#include "src/base/text.h"

#define MAX_HINT_RANK 20

void canvas_init(struct canvas *canvas)
{
	theme_init(&canvas->theme);
	canvas->glyphs = canvas->theme.glyphs;
}

void canvas_deinit(struct canvas *canvas)
{
	vector_deinit(&canvas->buttons);
	notice_timer_deinit(&canvas->notice_timer);
}

void canvas_begin(struct canvas *canvas, const struct snapshot *snapshot)
{
	erase();
	canvas->snapshot = snapshot;
	canvas->buttons.count = canvas->hidden_notices = 0;
}

void canvas_set_hidden_notices(struct canvas *canvas, size_t count)
{
	canvas->hidden_notices = count;
}

void canvas_set_body(struct canvas *canvas, int32_t y, int32_t end_y)
{
	canvas->body_y = y;
	canvas->body_height = MAX(end_y - y, 0);
}

void canvas_end(struct canvas *canvas)
{
	canvas->snapshot = NULL;
	refresh();
}

struct pen canvas_title_pen(const struct canvas *canvas)
{
	return (struct pen){ &canvas->theme, canvas->body_y - 1, 0, screen_width(), STYLE_TITLES };
}

void canvas_add_button(struct canvas *canvas, const struct pen *pen, int32_t from_x, enum action action)
{
	vector_push(&canvas->buttons, (struct button){ pen->y, from_x, pen->x, action, { 0 } });
}

void canvas_add_sort_button(struct canvas *canvas, int32_t x, int32_t width, struct order order)
{
	vector_push(&canvas->buttons, (struct button){ canvas->body_y - 1, x, x + width, ACTION_NONE, order });
}

void canvas_draw_title(const struct canvas *canvas, const char *title)
{
	struct pen pen = canvas_title_pen(canvas);

	pen_printf(&pen, STYLE_TITLES, " %s", title);
	pen_fill(&pen, pen.limit);
}

void canvas_draw_empty(const struct canvas *canvas, const char *reason, const char *advice)
{
	struct pen pen = pen_at(&canvas->theme, canvas->body_y + (canvas->body_height > 2));

	if (canvas->body_height)
		pen_printf(&pen, STYLE_FAINT, "  %s%s", reason, advice);
}

int32_t canvas_draw_paragraph(const struct canvas *canvas, enum style style, const char *text, int32_t margin,
                              int32_t y, int32_t end_y)
{
	string_vector lines = { 0 };

	text_wrap(text, screen_width() - 2 * margin, &lines);
	for (size_t i = 0; i < lines.count && y < end_y; i++)
		pen_put(&(struct pen){ &canvas->theme, y++, margin, screen_width(), STYLE_PLAIN }, style,
		        lines.items[i]);
	string_vector_deinit(&lines);
	return y;
}

void canvas_draw_scroll_bar(const struct canvas *canvas, size_t top, size_t total)
{
	const size_t height = (size_t)canvas->body_height;

	if (!height || total <= height)
		return;

	const size_t length = MAX(height * height / total, 1), start = top * (height - length) / (total - height);
	for (size_t line = start; line < start + length; line++) {
		struct pen pen = pen_at(&canvas->theme, canvas->body_y + (int32_t)line);

		pen_fill(&pen, pen.limit - 1);
		pen_put(&pen, STYLE_FAINT, canvas->glyphs->scroll);
	}
}

static int32_t hint_width(const struct hint *hint)
{
	return text_width(hint->key) + text_width(hint->label) + 3;
}

static void draw_hint(struct canvas *canvas, struct pen *pen, const struct hint *hint)
{
	const int32_t from_x = pen->x;

	pen_printf(pen, STYLE_ACCENT, " %s", hint->key);
	pen_printf(pen, hint->action == ACTION_NOTICES ? STYLE_WARNING : STYLE_PLAIN, " %s ", hint->label);
	canvas_add_button(canvas, pen, from_x, hint->action);
}

void canvas_draw_hints(struct canvas *canvas, const struct hint *hints, size_t count)
{
	static const struct hint help = { "?", "Help", ACTION_HELP, 0 }, quit = { "q", "Quit", ACTION_QUIT, 0 };
	struct pen pen = pen_at(&canvas->theme, screen_height() - 1);
	AUTO_FREE char *label =
		easprintf("%zu notice%s", canvas->hidden_notices, canvas->hidden_notices == 1 ? "" : "s");
	const struct hint notices = { "!", label, ACTION_NOTICES, 0 };
	int32_t room = pen.limit + 1 - hint_width(&help) - hint_width(&quit) -
	               (canvas->hidden_notices ? hint_width(&notices) : 0);
	uint32_t chosen = 0;

	for (int32_t rank = 1; rank <= MAX_HINT_RANK; rank++)
		for (size_t i = 0; i < count; i++)
			if (hints[i].rank == rank && (room -= hint_width(&hints[i])) >= 0)
				chosen |= BIT(i);
	for (size_t i = 0; i < count; i++)
		if (chosen & BIT(i))
			draw_hint(canvas, &pen, &hints[i]);
	if (canvas->hidden_notices)
		draw_hint(canvas, &pen, &notices);
	draw_hint(canvas, &pen, &help);
	draw_hint(canvas, &pen, &quit);
}
