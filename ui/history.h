/* The header's timeline, and moving the window along it. */
#pragma once

#include "ui/state.h"

/* Returns the first line below it. */
int32_t history_draw(struct ui *ui, int32_t y);

/* By one interval, or by one slice where those are longer. Past the newest slice the window is live again. */
void history_move(struct ui *ui, int32_t step);

/* Its end stays where it is. */
void history_widen(struct ui *ui, int32_t step);

/* A press takes the window to that column, and a release on another makes it the stretch between the two. */
void history_press(struct ui *ui, int32_t x);
void history_release(struct ui *ui, int32_t x);
