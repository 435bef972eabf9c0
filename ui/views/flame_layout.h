/*
 * Places the nodes of a flame graph in boxes, so that names stay readable on a small screen. Siblings that are too
 * narrow for a name share one box. If the graph is too deep for the screen, so does each chain of calls that does not
 * divide.
 */
#pragma once

#include "src/profile/query/snapshot.h"

enum flame_box_kind {
	FLAME_FUNCTION,
	FLAME_TRUNK,  /* a chain of calls from `first` down to `last` */
	FLAME_SLIVERS /* narrow nodes; `first` and `last` are the largest */
};

struct flame_box {
	enum flame_box_kind kind;
	const struct call_node *first, *last;
	uint32_t node_count;
	bool matches;           /* one of its nodes matches the filter */
	uint32_t parent;        /* the index of the box above */
	uint64_t before, total; /* `before` is the count to the left of the box */
	int32_t line, x, width; /* the width may be 0 */
};

struct flame_request {
	int32_t width, height;
	uint32_t focus_depth;             /* a node of this depth is never part of a trunk */
	const struct call_node *selected; /* it and its callees get boxes however narrow they are; may be NULL */
};

struct flame_layout {
	const struct calls *calls;
	VECTOR(struct flame_box) boxes; /* by line, then from left to right. The first is the root's, on line -1. */
	uint32_t *box_indexes;          /* by node; 0 if it has no box */
};

/* The calls must have nodes. */
struct flame_layout flame_layout_make(const struct calls *calls, const struct flame_request *request);
void flame_layout_deinit(struct flame_layout *layout);

static inline const struct flame_box *flame_box_of(const struct flame_layout *layout, const struct call_node *node)
{
	return &layout->boxes.items[layout->box_indexes[node - layout->calls->nodes.items]];
}

static inline int32_t flame_layout_lines(const struct flame_layout *layout)
{
	return layout->boxes.items[layout->boxes.count - 1].line + 1;
}
