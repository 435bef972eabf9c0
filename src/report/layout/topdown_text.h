/* The stacked bar and the figures of top-down analysis as text, for the screen and the text format. */
#pragma once

#include "src/profile/query/bottleneck.h"
#include "src/report/layout/glyphs.h"
#include "src/report/layout/units.h"

enum {
	TOPDOWN_BAR_WIDTH = 10,
	BOTTLENECK_WIDTH = 11
};

/* Divides `width` cells among the categories of level 1, as an array by category. They get none without values. */
void topdown_divide_bar(const struct topdown_result *result, int32_t width, int32_t cells[TOPDOWN_FIRST_OF_LEVEL_2]);

/* Returns the bar, or "" without values. The caller frees it. */
char *topdown_bar(const struct topdown_result *result, const struct glyphs *glyphs, int32_t width);

/* Returns the bottleneck, with "?" after an unreliable one, or "" if it is unknown. */
struct short_text topdown_word(const struct topdown_result *result);

/* Lists the categories of one level with their values and errors. The caller frees the text. */
char *topdown_list(const struct topdown_result *result, uint32_t level);
