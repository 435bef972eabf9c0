/* The lines below the table: notices, and the key bar or a text field. */
#include <curses.h>

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "ui/actions.h"
#include "ui/annotation.h"
#include "ui/calls.h"
#include "ui/parts.h"
#include "ui/picker.h"

enum {
	NOTICE_MIN_HEIGHT = 10,
	KEYS_MIN_HEIGHT = 5,
	LINES_PER_NOTICE = 18,
	LINES_PER_MESSAGE_LINE = 6,
	LINES_AROUND_ROWS = 4,
	MAX_RANK = 20
};

struct hint {
	const char *key, *label;
	int32_t code; /* that a click stands for */
	int32_t rank; /* the highest is the first to go when room is short; -1 if it does not apply now */
};

static int32_t width_of(const struct hint *hint)
{
	return text_width(hint->key) + text_width(hint->label) + 3;
}

/* As many as fit, by their rank and then by their order. */
static uint32_t choose_hints(const struct hint *hints, size_t count, int32_t room)
{
	uint32_t chosen = 0;

	for (int32_t rank = 0; rank <= MAX_RANK; rank++) {
		for (size_t i = 0; i < count; i++) {
			room -= hints[i].rank == rank ? width_of(&hints[i]) : 0;
			chosen |= hints[i].rank == rank && (room >= 0 || !rank) ? BIT(i) : 0;
		}
	}
	return chosen;
}

static void draw_hints(struct ui *ui, struct pen *pen, const struct hint *hints, size_t count)
{
	const uint32_t chosen = choose_hints(hints, count, pen->limit + 1);

	for (const struct hint *hint = hints; hint < hints + count; hint++) {
		const int32_t from_x = pen->x;

		if (!(chosen & BIT(hint - hints)))
			continue;
		pen_printf(pen, STYLE_ACCENT, " %s", hint->key);
		pen_printf(pen, STYLE_PLAIN, " %s ", hint->label);
		ui_add_hot_spot(ui, pen, from_x, hint->code);
	}
}

static void draw_keys_of_calls(struct ui *ui, struct pen *pen)
{
	const enum calls_shape shape = ui->query.calls.shape;
	const struct hint hints[] = {
		{ "Enter",
		  shape == CALLS_FLAME    ? "Zoom"
		  : shape == CALLS_AROUND ? "Walk"
		                          : "Open",
		  '\r', 2 },
		{ "Esc", "Back", KEY_ESCAPE,
		  ui->browsing.trail.count || ui->levels.count || *ui->query.filter ? 1 : -1 },
		{ "/", "Search", '/', 3 },
		{ "n", "Next", 'n', *ui->query.filter ? 4 : -1 },
		{ "a", "Annotate", 'a', 3 },
		{ "c", "Callers", 'c', shape == CALLS_AROUND ? -1 : 6 },
		{ "r", shape == CALLS_UP ? "Top-down" : "Bottom-up", 'r',
		  shape == CALLS_DOWN || shape == CALLS_UP ? 5 : -1 },
		{ "x", "Inlined", 'x', 8 },
		{ "H", "Hot path", 'H', shape == CALLS_AROUND ? -1 : 9 },
		{ "Tab", "Next event", '\t', ui->snapshot->events.count > 1 ? 10 : -1 },
		{ "Space", ui->query.follows_latest ? "Pause" : "Resume", ' ', 7 },
		{ "[]", "Rewind", '[', 8 },
		{ "b", "Baseline", 'b', 11 },
		{ "?", "Help", '?', 0 },
		{ "q", "Quit", 'q', 0 },
	};

	draw_hints(ui, pen, hints, ARRAY_SIZE(hints));
}

static void draw_keys(struct ui *ui, struct pen *pen)
{
	const bool code = annotation_is_open(ui), table = ui->page == PAGE_TABLE && !code;
	const bool can_go_back = !table || ui->levels.count || *ui->query.filter;
	const struct hint hints[] = {
		{ "Enter", "Open", '\r', table ? 2 : -1 },
		{ "Enter", "Follow", '\r', code ? 2 : -1 },
		{ "PgUp PgDn", "Scroll", KEY_NPAGE, table || code ? -1 : 2 },
		{ "Esc", "Back", KEY_ESCAPE, can_go_back ? 1 : -1 },
		{ "/", "Filter", '/', table ? 3 : -1 },
		{ "s", "Mode", 's', code ? 2 : -1 },
		{ "H", "Hottest", 'H', code ? 3 : -1 },
		{ "n", "Next", 'n', code ? 3 : -1 },
		{ "/", "Search", '/', code ? 3 : -1 },
		{ "M", "Syntax", 'M', code ? 5 : -1 },
		{ "<>", "Sort", '>', table ? 5 : -1 },
		{ "Tab", "Next event", '\t', table && ui->snapshot->events.count > 1 ? 9 : -1 },
		{ "e", "Events", 'e', table && !ui->config.is_of_file ? 7 : -1 },
		{ "m", "Metrics", 'm', table ? 8 : -1 },
		{ "Space", ui->query.follows_latest ? "Pause" : "Resume", ' ', ui->config.is_of_file ? -1 : 4 },
		{ "[]", "Rewind", '[', table ? 4 : 6 },
		{ "b", "Baseline", 'b', table ? (ui->query.follows_latest && !ui->query.baseline.kind ? 6 : 3) : -1 },
		{ "w", "Save", 'w', table ? 10 : -1 },
		{ "a", "Annotate", 'a', table ? 9 : -1 },
		{ "c", "Callers", 'c', table || code ? (ui->snapshot->has_stacks ? 4 : 9) : -1 },
		{ "k", "Kernel", 'k', table ? 11 : -1 },
		{ "i", "Details", 'i', table ? 10 : -1 },
		{ "z", "Restart", 'z', table ? 12 : -1 },
		{ "o", "Output", 'o', table && ui->config.has_command ? 7 : -1 },
		{ "?", "Help", '?', 0 },
		{ "q", "Quit", 'q', 0 },
	};

	draw_hints(ui, pen, hints, ARRAY_SIZE(hints));
}

static void draw_field(const struct ui *ui, struct pen *pen)
{
	const bool picks = picker_is_open(ui);
	const char *const hint = picks ? "Enter Toggle  Tab Toggle and stay  Esc Close " : "Enter Keep  Esc Clear ";

	pen_put(pen, STYLE_ACCENT, picks || annotation_is_open(ui) ? " Search: " : " Filter: ");

	AUTO_FREE char *escaped = text_escape(picks                    ? ui->picker.text
	                                      : annotation_is_open(ui) ? ui->reading.search
	                                                               : ui->query.filter,
	                                      ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_start(escaped, MAX(pen_room(pen) - 2, 1), ui->glyphs->ellipsis);

	pen_put(pen, STYLE_STRONG, fitted);
	pen_put(pen, STYLE_SELECTED, " ");
	if (pen_room(pen) > text_width(hint) + 1) {
		pen->x = pen->limit - text_width(hint);
		pen_put(pen, STYLE_FAINT, hint);
	}
}

static void draw_notice(struct ui *ui, const struct notice *notice, size_t more, int32_t y)
{
	struct pen pen = pen_at(&ui->theme, y);
	AUTO_FREE char *rest = more ? easprintf(" +%zu", more) : estrdup("");
	AUTO_FREE char *escaped = text_escape(notice->text, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_end(escaped, MAX(pen.limit - 4 - text_width(rest), 1), ui->glyphs->ellipsis);

	pen_put(&pen, STYLE_ACCENT, " ! ");
	pen_put(&pen,
	        notice->kind == NOTICE_NO_PMU || notice->kind == NOTICE_SKID || notice->kind == NOTICE_COUNT_ONLY
	                ? STYLE_FAINT
	                : STYLE_WARNING,
	        fitted);
	pen_put(&pen, STYLE_ACCENT, rest);
	ui_add_hot_spot(ui, &pen, 0, '!');
}

/* The most pressing one always, and more where the screen is tall or the rows leave room. */
static int32_t draw_notices(struct ui *ui, int32_t top_y, int32_t end_y)
{
	const notice_vector *const notices = &ui->snapshot->notices;
	const int64_t spare = annotation_is_open(ui) ? 2
	                      : calls_are_open(ui)
	                              ? 1
	                              : (int64_t)end_y - top_y - LINES_AROUND_ROWS - (int64_t)ui->snapshot->listed_rows;
	const size_t shown = MIN(notices->count, (size_t)MAX(spare, MAX(screen_height() / LINES_PER_NOTICE, 1)));

	end_y -= (int32_t)shown;
	for (size_t i = 0; i < shown; i++)
		draw_notice(ui, &notices->items[i], i + 1 == shown ? notices->count - shown : 0, end_y + (int32_t)i);
	return end_y;
}

static int32_t draw_message(const struct ui *ui, int32_t end_y)
{
	string_vector lines = { 0 };

	text_wrap(ui->message, screen_width() - 2, &lines);

	const int32_t count = MIN((int32_t)lines.count, screen_height() / LINES_PER_MESSAGE_LINE);
	for (int32_t i = 0; i < count; i++) {
		struct pen pen = pen_at(&ui->theme, end_y - count + i);

		pen.x = 1;
		pen_put(&pen, STYLE_STRONG, lines.items[i]);
	}
	string_vector_deinit(&lines);
	return end_y - count;
}

int32_t footer_draw(struct ui *ui, int32_t top_y)
{
	const bool has_field = ui->typing || picker_is_open(ui);
	int32_t y = screen_height();
	struct pen pen = pen_at(&ui->theme, y - 1);

	if (y < KEYS_MIN_HEIGHT && !has_field)
		return y;
	if (has_field)
		draw_field(ui, &pen);
	else if (calls_are_open(ui))
		draw_keys_of_calls(ui, &pen);
	else
		draw_keys(ui, &pen);
	if (y-- < NOTICE_MIN_HEIGHT)
		return y;
	if (*ui->message)
		return draw_message(ui, y);
	return ui->page == PAGE_TABLE ? draw_notices(ui, top_y, y) : y;
}
