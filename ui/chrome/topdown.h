/* The header's lines of top-down analysis: the figures of the whole target, which are also the legend of the bars. */
#pragma once

#include "ui/core/canvas.h"

/* Returns the first line below them. There are none without the analysis. */
int32_t topdown_header_draw(struct canvas *canvas, int32_t y);
