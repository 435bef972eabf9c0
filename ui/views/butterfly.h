/* The butterfly view: one function, with its callers above and its callees below. Enter moves on to one of them. */
#pragma once

#include "ui/core/view.h"

/* Closes any annotation, and turns on call stacks if they are off. */
void butterfly_open(struct view_stack *stack, struct function_id function);
