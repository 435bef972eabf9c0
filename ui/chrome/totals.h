/* The totals in the header: the rate of each event, and the value of each metric for the whole target. */
#pragma once

#include "ui/core/canvas.h"

/* Returns the first line below the totals. */
int32_t totals_draw(struct canvas *canvas, int32_t y);
