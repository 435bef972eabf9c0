/* The characters that bars, arrows and trees are drawn with: Unicode in a UTF-8 locale, and ASCII in any other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	GLYPH_LEVELS = 8
};

struct glyphs {
	const char *heights[GLYPH_LEVELS]; /* of a sparkline, lowest first */
	const char *widths[GLYPH_LEVELS];  /* of the end of a bar, thinnest first */
	const char *states[4];             /* by enum task_state */
	const char *topdown[6];            /* by enum topdown_category, for level 1 */
	const char *ellipsis, *plus_minus, *delta, *dot;
	const char *down, *up;                          /* the direction of the sort */
	const char *crumb;                              /* between breadcrumbs */
	const char *meter, *meter_kernel, *meter_empty; /* the cells of a CPU meter */
	const char *scroll;                             /* the thumb of a scroll bar */
	const char *arrow_top, *arrow_line, *arrow_bottom, *arrow_head, *jump_up, *jump_down; /* jumps in assembly */
	const char *branch, *dash, *opened, *closed; /* the lines and nodes of a call tree */
	const char *gap;                             /* in a timeline, where nothing is recorded */
	const char *edge;                            /* the left edge of a box in a flame graph */
};

extern const struct glyphs glyphs_ascii;

const struct glyphs *glyphs_for_locale(void);

/* Returns the sparkline character for a value from 0 to 1. */
const char *glyphs_height(const struct glyphs *glyphs, double value);

/* Returns a bar that fills a fraction of `width` cells. The caller frees it. */
char *glyphs_bar(const struct glyphs *glyphs, double fraction, int32_t width);
