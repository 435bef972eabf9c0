/*
 * Draws text on the screen. A pen writes along one line, and never past its limit. A style names what the text means,
 * and the theme maps it to colours and attributes.
 */
#pragma once

#include "src/base/util.h"
#include "src/report/layout/glyphs.h"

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

	/* Each of these is the first of FLAME_SHADES styles. */
	STYLE_FLAME_USER,
	STYLE_FLAME_WAITING = STYLE_FLAME_USER + FLAME_SHADES,
	STYLE_FLAME_KERNEL = STYLE_FLAME_WAITING + FLAME_SHADES,
	STYLE_FLAME_GENERATED = STYLE_FLAME_KERNEL + FLAME_SHADES,
	STYLE_FLAME_MORE = STYLE_FLAME_GENERATED + FLAME_SHADES, /* costlier than in the baseline, in rising shades */
	STYLE_FLAME_LESS = STYLE_FLAME_MORE + FLAME_SHADES,
	STYLE_COUNT = STYLE_FLAME_LESS + FLAME_SHADES
};

struct theme {
	const struct glyphs *glyphs;
	uint32_t attributes[STYLE_COUNT];
};

/* Uses colours unless the terminal has none or NO_COLOR is set. */
void theme_init(struct theme *theme);

struct pen {
	const struct theme *theme;
	int32_t y, x, limit;
	enum style background; /* of pen_fill. STYLE_SELECTED also overrides the style of all text but a bar's. */
};

/* Returns a pen at the start of a line, limited by the screen's width. */
struct pen pen_at(const struct theme *theme, int32_t y);

/* Draws text that is already escaped. The pen advances even past its limit, so a pen with no room measures text. */
void pen_put(struct pen *pen, enum style style, const char *text);

/* Formats, escapes and draws text. */
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF(3, 4);

/* Draws spaces up to column `x`. */
void pen_fill(struct pen *pen, int32_t x);

/* Escapes and draws text, ellipsized at its end to fit the width. */
void pen_put_fitted(struct pen *pen, enum style style, const char *text, int32_t width);

static inline int32_t pen_room(const struct pen *pen)
{
	return MAX(pen->limit - pen->x, 0);
}

int32_t screen_width(void);
int32_t screen_height(void);
