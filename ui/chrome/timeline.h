/* The timeline in the header: a graph of the sort event over the whole run, along which the time window is moved. */
#pragma once

#include "ui/core/canvas.h"
#include "ui/core/state.h"

struct timeline_bar {
	int32_t y; /* in the last drawing; -1 if that had no timeline */
	bool is_dragging;
	int32_t press_x; /* where the mouse button went down */
	uint64_t press_ns;
};

/* Draws the timeline on line `y`, which is -1 for a screen without one. */
void timeline_bar_draw(struct timeline_bar *timeline, const struct canvas *canvas, int32_t y);

/* Moves the window by one interval, or by one slice where slices are longer. Past the newest slice it goes live. */
void timeline_bar_move(struct ui_state *state, int32_t step);

/* Narrows (-1) or widens (1) the window. Its end stays where it is. */
void timeline_bar_resize(struct ui_state *state, int32_t step);

/* A press moves the window to that column. A release on another column makes it the range between the two. */
void timeline_bar_press(struct timeline_bar *timeline, struct ui_state *state, int32_t x);
void timeline_bar_release(struct timeline_bar *timeline, struct ui_state *state, int32_t x);
