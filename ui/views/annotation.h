/* The annotation view: one function's source and instructions, each line with its share of the samples. */
#pragma once

#include "ui/core/view.h"

struct view *annotation_open(struct view_stack *stack, struct function_id function);
