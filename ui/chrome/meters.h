/* The CPU meters in the header: a bar for each CPU's load in the window, or one character where room is short. */
#pragma once

#include "ui/core/canvas.h"

/* Returns the first line below the meters. */
int32_t meters_draw(const struct canvas *canvas, int32_t y);
