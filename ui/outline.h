/* Nodes as a list of lines, which the call tree and the view of callers and callees both are. */
#pragma once

#include "ui/calls.h"

struct outline_row {
	const struct call_node *node; /* NULL for a heading */
	const char *heading;
	const char *mark;
	int32_t indent; /* in steps: one for each fork above it */
	int64_t fork;   /* the nearest row above it that has siblings and that it lies under, or -1 */
	bool has_siblings, is_last;
};

typedef VECTOR(struct outline_row) outline;

/* Makes the selection one of the rows: the one that it was, or else the one in its place. Gives its node. */
const struct call_node *outline_settle(struct ui *ui, const outline *rows);

void outline_move(struct ui *ui, const outline *rows, int64_t lines);
const struct call_node *outline_node_at(const struct ui *ui, const outline *rows, int32_t line);
void outline_draw(struct ui *ui, const outline *rows, const char *title, int32_t y, int32_t end_y);
