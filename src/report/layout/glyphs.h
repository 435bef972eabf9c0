/* The characters that are not text: Unicode in a UTF-8 locale, ASCII in any other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	GLYPH_LEVELS = 8
};

struct glyphs {
	const char *heights[GLYPH_LEVELS]; /* of a sparkline, lowest first */
	const char *widths[GLYPH_LEVELS];  /* of the end of a bar, thinnest first */
	const char *ellipsis, *plus_minus, *down, *up, *crumb, *dot, *meter, *meter_kernel, *meter_empty, *scroll;
	const char *arrow_top, *arrow_line, *arrow_bottom, *arrow_head, *jump_up, *jump_down;
	const char *branch, *dash, *opened, *closed, *edge, *delta;
};

extern const struct glyphs glyphs_ascii;

const struct glyphs *glyphs_for_locale(void);

/* For a value from 0 to 1. */
const char *glyphs_height(const struct glyphs *glyphs, double value);

/* A bar that fills this part of a width, to free. */
char *glyphs_bar(const struct glyphs *glyphs, double part, int32_t width);
