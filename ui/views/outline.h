/* Shows call nodes as a list of indented lines with their shares. The call tree and the butterfly are outlines. */
#pragma once

#include "ui/views/calls.h"

/* The operations of struct calls_ops for an outline. */
const struct call_node *outline_selected(struct view *view);
void outline_move(struct view *view, int64_t lines);
const struct call_node *outline_node_at(struct view *view, size_t line, int32_t x);
void outline_draw(struct view *view);

#define OUTLINE_OPS .draw = outline_draw, .selected = outline_selected, .move = outline_move, .node_at = outline_node_at
