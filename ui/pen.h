/* Writing on one line of the screen, in styles that each have a meaning. Nothing is ever written past the limit. */
#pragma once

#include "src/base/util.h"

enum {
	FLAME_SHADES = 4
};

enum style {
	STYLE_PLAIN,
	STYLE_FAINT, /* detail, and what is not known */
	STYLE_STRONG,
	STYLE_ACCENT, /* keys, and what is chosen */
	STYLE_USER,
	STYLE_KERNEL,
	STYLE_GENERATED,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
	STYLE_BADGE,
	STYLE_TITLES,
	STYLE_SORTED_TITLE,
	STYLE_SELECTED,
	STYLE_SELECTED_BAR,
	STYLE_MATCH,
	STYLE_FLAME_SELECTED,
	STYLE_FLAME_LABEL,

	/* Each is the first of its shades. */
	STYLE_FLAME_USER,
	STYLE_FLAME_WAITING = STYLE_FLAME_USER + FLAME_SHADES,
	STYLE_FLAME_KERNEL = STYLE_FLAME_WAITING + FLAME_SHADES,
	STYLE_FLAME_GENERATED = STYLE_FLAME_KERNEL + FLAME_SHADES,
	STYLE_FLAME_MORE = STYLE_FLAME_GENERATED + FLAME_SHADES, /* than in the baseline, from a little to much */
	STYLE_FLAME_LESS = STYLE_FLAME_MORE + FLAME_SHADES,
	STYLE_COUNT = STYLE_FLAME_LESS + FLAME_SHADES
};

struct theme {
	uint32_t attributes[STYLE_COUNT];
};

/* Uses colours unless the terminal has none or NO_COLOR is set. */
void theme_init(struct theme *theme);

struct pen {
	const struct theme *theme;
	int32_t y, x, limit;
};

/* At the start of a line, limited by the screen's width. */
struct pen pen_at(const struct theme *theme, int32_t y);

/* The text must be escaped. */
void pen_put(struct pen *pen, enum style style, const char *text);

/* Escapes what it has formatted. */
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF(3, 4);

/* Spaces up to that column. */
void pen_fill(struct pen *pen, enum style style, int32_t x);

static inline int32_t pen_room(const struct pen *pen)
{
	return MAX(pen->limit - pen->x, 0);
}

int32_t screen_width(void);
int32_t screen_height(void);
