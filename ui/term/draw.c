#include "ui/term/draw.h"

#include <curses.h>
#include <stdarg.h>

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"

enum {
	DEFAULT = -1,
	MANY_COLOURS = 256,
	PURE_BLACK = 16
};

/* Styles use the terminal's own eight colours on its own background, so that light and dark schemes both work. */
static const struct appearance {
	int16_t foreground, background;
	attr_t with_colour, without_colour;
} appearances[STYLE_FLAME_USER] = {
	[STYLE_PLAIN] = { DEFAULT, DEFAULT, A_NORMAL, A_NORMAL },
	[STYLE_FAINT] = { DEFAULT, DEFAULT, A_DIM, A_DIM },
	[STYLE_STRONG] = { DEFAULT, DEFAULT, A_BOLD, A_BOLD },
	[STYLE_ACCENT] = { COLOR_CYAN, DEFAULT, A_BOLD, A_BOLD },
	[STYLE_USER] = { COLOR_GREEN, DEFAULT, A_NORMAL, A_NORMAL },
	[STYLE_KERNEL] = { COLOR_MAGENTA, DEFAULT, A_NORMAL, A_BOLD },
	[STYLE_GENERATED] = { COLOR_CYAN, DEFAULT, A_NORMAL, A_NORMAL },
	[STYLE_WARM] = { COLOR_YELLOW, DEFAULT, A_NORMAL, A_NORMAL },
	[STYLE_HOT] = { COLOR_RED, DEFAULT, A_BOLD, A_BOLD },
	[STYLE_GOOD] = { COLOR_GREEN, DEFAULT, A_BOLD, A_NORMAL },
	[STYLE_WARNING] = { COLOR_YELLOW, DEFAULT, A_NORMAL, A_BOLD },
	[STYLE_BAD] = { COLOR_RED, DEFAULT, A_BOLD, A_BOLD },
	[STYLE_BADGE] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[STYLE_TITLES] = { DEFAULT, DEFAULT, A_BOLD | A_UNDERLINE, A_BOLD | A_UNDERLINE },
	[STYLE_SORTED_TITLE] = { COLOR_CYAN, DEFAULT, A_BOLD | A_UNDERLINE, A_BOLD | A_UNDERLINE },
	[STYLE_SELECTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[STYLE_SELECTED_BAR] = { COLOR_WHITE, COLOR_CYAN, A_BOLD, A_REVERSE },
	[STYLE_MATCH] = { COLOR_WHITE, COLOR_BLUE, A_BOLD, A_BOLD | A_UNDERLINE },
	[STYLE_FLAME_SELECTED] = { COLOR_BLACK, COLOR_CYAN, A_UNDERLINE, A_REVERSE },
	[STYLE_FLAME_LABEL] = { COLOR_BLACK, COLOR_WHITE, A_NORMAL, A_NORMAL },
};

/* The backgrounds of a flame graph's boxes, under black text: shades for 256 colours, and one for eight. */
static const struct {
	int16_t shades[FLAME_SHADES], basic;
} flame_colours[] = {
	{ { 209, 215, 221, 216 }, COLOR_YELLOW },  { { 111, 147, 153, 110 }, COLOR_YELLOW },
	{ { 176, 182, 175, 218 }, COLOR_MAGENTA }, { { 114, 150, 149, 151 }, COLOR_GREEN },
	{ { 224, 217, 210, 203 }, COLOR_RED },     { { 189, 153, 111, 75 }, COLOR_BLUE },
};

static struct appearance appearance_of(size_t style)
{
	if (style < STYLE_FLAME_USER)
		return appearances[style];

	const size_t kind = (style - STYLE_FLAME_USER) / FLAME_SHADES,
		     shade = (style - STYLE_FLAME_USER) % FLAME_SHADES;
	return COLORS >= MANY_COLOURS
	               ? (struct appearance){ PURE_BLACK, flame_colours[kind].shades[shade], A_NORMAL, A_NORMAL }
	               : (struct appearance){ COLOR_BLACK, flame_colours[kind].basic, A_NORMAL, A_NORMAL };
}

void theme_init(struct theme *theme)
{
	const char *const no_colour = getenv("NO_COLOR");
	const bool coloured =
		!(no_colour && *no_colour) && has_colors() && start_color() == OK && use_default_colors() == OK;

	theme->glyphs = glyphs_for_locale();
	for (size_t style = 0; style < STYLE_COUNT; style++) {
		const int16_t pair = (int16_t)(style + 1);
		const struct appearance appearance = appearance_of(style);

		theme->attributes[style] = appearance.without_colour;
		if (coloured && init_pair(pair, appearance.foreground, appearance.background) == OK)
			theme->attributes[style] = appearance.with_colour | (attr_t)COLOR_PAIR(pair);
	}
}

int32_t screen_width(void)
{
	return getmaxx(stdscr);
}

int32_t screen_height(void)
{
	return getmaxy(stdscr);
}

struct pen pen_at(const struct theme *theme, int32_t y)
{
	return (struct pen){ .theme = theme, .y = y, .limit = screen_width() };
}

static void use_style(const struct pen *pen, enum style style)
{
	const attr_t attributes = pen->theme->attributes[style];

	wattr_set(stdscr, attributes, (short)PAIR_NUMBER((int)attributes), NULL);
}

/*
 * Each cell takes one character and the zero-width characters after it. This avoids addnstr, which would take as long
 * as all the rest of drawing.
 */
static void add_cells(const char *text, const char *end)
{
	AUTO_FREE cchar_t *cells = ereallocarray(NULL, (size_t)(end - text), sizeof(*cells));
	wchar_t character, joined[CCHARW_MAX + 1];
	int32_t count = 0;

	for (size_t length, used = 0; text < end; text += MAX(length, 1)) {
		length = text_decode(text, &character);
		if (character < 0x80 || wcwidth(character)) {
			used = 0;
			count++;
		}
		if (!count || used == CCHARW_MAX)
			continue;
		joined[used++] = character;
		joined[used] = L'\0';
		setcchar(&cells[count - 1], joined, A_NORMAL, 0, NULL);
	}
	if (count)
		add_wchnstr(cells, count);
}

void pen_put(struct pen *pen, enum style style, const char *text)
{
	const int32_t room = pen_room(pen), width = text_width(text);
	const size_t length = width <= room ? strlen(text) : text_fit(text, room);

	if (length && room && move(pen->y, pen->x) == OK) {
		use_style(pen,
		          pen->background == STYLE_SELECTED && style != STYLE_SELECTED_BAR ? STYLE_SELECTED : style);
		add_cells(text, text + length);
	}
	pen->x += width;
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
	char text[2 * KIB];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	AUTO_FREE char *escaped = text_escape(text, ESCAPE_UNPRINTABLE);
	pen_put(pen, style, escaped);
}

void pen_put_fitted(struct pen *pen, enum style style, const char *text, int32_t width)
{
	AUTO_FREE char *escaped = text_escape(text, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_end(escaped, MAX(width, 1), pen->theme->glyphs->ellipsis);

	pen_put(pen, style, fitted);
}

void pen_fill(struct pen *pen, int32_t x)
{
	const int32_t count = MIN(x, pen->limit) - pen->x;

	if (count > 0 && pen->background != STYLE_PLAIN) {
		use_style(pen, pen->background);
		mvhline(pen->y, pen->x, ' ', count);
	}
	pen->x = MAX(pen->x, x);
}
