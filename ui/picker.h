/* The event and metric pickers: a list to search, in which a line is switched on or off while the run goes on. */
#pragma once

#include "ui/state.h"

static inline bool picker_is_open(const struct ui *ui)
{
	return ui->page == PAGE_EVENTS || ui->page == PAGE_METRICS;
}

/* Call once ui->page is one of the two. */
void picker_start(struct ui *ui);

void picker_move(struct ui *ui, int64_t lines);

/* Asks the collector to add the selected line or, if it is on, to remove it. */
void picker_toggle(struct ui *ui);

/* Draws a title on line `y`, and fills the lines below it up to `end_y`. */
void picker_draw(struct ui *ui, int32_t y, int32_t end_y);
