/* What the named actions of ui/core/keymap.h do. */
#pragma once

#include "ui/core/view.h"

/* Offers the action to the current view. If the view leaves it, opens the view or runs the handler that it names. */
void actions_run(struct view_stack *views, enum action action);
