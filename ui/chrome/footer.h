/* The footer: a message, or a failed command's output and the notices, and below them the key bar or the search field.
 */
#pragma once

#include "ui/core/view.h"

/* Returns the first line of the footer. The view's title is on line `top_y`. */
int32_t footer_draw(struct view *view, int32_t top_y);
