/* The timeline of a folder: a graph of some time around the window and, below it, dates, times and the reasons for
 * gaps. */
#pragma once

#include "ui/chrome/timeline.h"

/* Draws two lines from `y` on. */
void dated_timeline_draw(struct timeline_bar *timeline, const struct canvas *canvas, int32_t y);

/* A click goes to the peak of its column. A drag makes the window the range between two columns. */
void dated_timeline_press(struct timeline_bar *timeline, const struct ui_state *state, int32_t x);
void dated_timeline_release(struct timeline_bar *timeline, struct ui_state *state, int32_t x);
