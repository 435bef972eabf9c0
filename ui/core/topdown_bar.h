/* Draws the stacked bar of top-down analysis, in which each category of level 1 has a colour and a character. */
#pragma once

#include "src/report/layout/topdown_text.h"
#include "ui/term/draw.h"

enum style style_of_category(enum topdown_category category);

/* Returns the style of a bottleneck's word. */
enum style style_of_bottleneck(const struct topdown_result *result);

void topdown_bar_draw(struct pen *pen, const struct topdown_result *result, int32_t width);
