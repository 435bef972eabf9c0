/* The header: what is measured and over which time, the totals, the CPU meters, the timeline, the tabs and the zooms.
 */
#pragma once

#include "ui/chrome/timeline.h"
#include "ui/core/view.h"

/* Draws as many of its lines as the screen's height allows, and returns the first line below them. */
int32_t header_draw(const struct view_stack *views, struct timeline_bar *timeline);
