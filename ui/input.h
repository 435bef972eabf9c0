/* Reads the keyboard and the mouse, and turns each event into an action, a click, or an edit of the search field. */
#pragma once

#include "ui/chrome/timeline.h"
#include "ui/core/view.h"

/* Runs the deferred action if its data has arrived, then handles input until there is none or the query changes. */
void input_read(struct view_stack *views, struct timeline_bar *timeline);
