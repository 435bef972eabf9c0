/* Nodes as a list of lines, which the call tree and the view of callers and callees both are. */
#pragma once

#include "ui/calls.h"

/* The operations of struct calls_view, for one that lists its rows. */
const struct call_node *outline_settle(struct ui *ui);
void outline_move(struct ui *ui, int64_t lines);
const struct call_node *outline_node_at(struct ui *ui, int32_t line, int32_t x);

void outline_draw(struct ui *ui, const char *title, int32_t y, int32_t end_y);
