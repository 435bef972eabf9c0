#include "ui/views/flame_layout.h"

#include <math.h>

enum {
	MIN_NAMED_WIDTH = 6,
	MIN_TRUNK_NODES = 2,
	TRUNK_PERCENT = 85 /* a trunk ends where less than this much of its first node's total is left */
};

struct flame_builder {
	struct flame_layout layout;
	const struct flame_request *request;
	double scale; /* columns for each count */
	bool folds_trunks;
	bool *is_on_path; /* by node: it is the selected one, or one of its callers */
};

static size_t index_of(const struct flame_builder *builder, const struct call_node *node)
{
	return (size_t)(node - builder->layout.calls->nodes.items);
}

static bool is_wide(const struct flame_builder *builder, const struct call_node *node)
{
	return (double)node->total * builder->scale >= MIN_NAMED_WIDTH;
}

/* Returns the node's wide child if it has exactly one, else NULL. */
static const struct call_node *only_wide_child(const struct flame_builder *builder, const struct call_node *node)
{
	const struct call_node *found = NULL;

	call_node_for_each_child(child, builder->layout.calls, node)
	{
		if (is_wide(builder, child) && found)
			return NULL;
		found = is_wide(builder, child) ? child : found;
	}
	return found;
}

/* A trunk leaves out the node at which the time divides or is spent, so that this has a box of its own. */
static const struct call_node *end_of_trunk(const struct flame_builder *builder, const struct call_node *first)
{
	const struct call_node *last = first;

	if (!builder->folds_trunks || first->depth == 1)
		return first;
	for (const struct call_node *node = first, *next;
	     node->depth != builder->request->focus_depth && (next = only_wide_child(builder, node)) &&
	     100 * (double)next->total >= TRUNK_PERCENT * (double)first->total;
	     node = next)
		last = node;
	return last;
}

static void add_box(struct flame_builder *builder, struct flame_box box, bool is_on_path)
{
	box.line = builder->layout.boxes.items[box.parent].line + 1;
	box.x = (int32_t)lround((double)box.before * builder->scale);
	box.width = (int32_t)lround((double)(box.before + box.total) * builder->scale) - box.x;
	if (is_on_path && !box.width) {
		box.x = MIN(box.x, builder->request->width - 1);
		box.width = 1;
	}
	vector_push(&builder->layout.boxes, box);
}

static void add_wide(struct flame_builder *builder, uint32_t parent, const struct call_node *first, uint64_t before)
{
	const struct call_node *const last = end_of_trunk(builder, first);
	const uint32_t count = last->depth - first->depth + 1;

	for (const struct call_node *node = last; node->depth >= first->depth;
	     node = &builder->layout.calls->nodes.items[node->parent])
		builder->layout.box_indexes[index_of(builder, node)] = (uint32_t)builder->layout.boxes.count;
	add_box(builder,
	        (struct flame_box){ count >= MIN_TRUNK_NODES ? FLAME_TRUNK : FLAME_FUNCTION, first, last, count,
	                            .parent = parent, .before = before, .total = first->total },
	        false);
}

/* Adds one box for the narrow children of the nodes from `first` down to `last`. */
static void add_slivers(struct flame_builder *builder, uint32_t parent, const struct call_node *first,
                        const struct call_node *last, uint64_t before)
{
	const struct calls *const calls = builder->layout.calls;
	struct flame_box box = { FLAME_SLIVERS, .parent = parent, .before = before };
	bool is_on_path = false;

	for (const struct call_node *node = last; node;
	     node = node == first ? NULL : &calls->nodes.items[node->parent]) {
		call_node_for_each_child(child, calls, node)
		{
			if (is_wide(builder, child))
				continue;
			if (!box.first || child->total > box.first->total)
				box.first = box.last = child;
			box.node_count++;
			box.total += child->total;
			is_on_path |= builder->is_on_path[index_of(builder, child)];
			builder->layout.box_indexes[index_of(builder, child)] = (uint32_t)builder->layout.boxes.count;
		}
	}
	if (box.node_count)
		add_box(builder, box, is_on_path);
}

/* Of narrow nodes, only those on the way to the selection show what they call. */
static void add_children(struct flame_builder *builder, uint32_t index)
{
	const struct calls *const calls = builder->layout.calls;
	const struct flame_box box = builder->layout.boxes.items[index];
	uint64_t before = box.before;

	if (box.kind == FLAME_SLIVERS) {
		for (const struct call_node *node = builder->request->selected; node && node->depth;
		     node = &calls->nodes.items[node->parent])
			if (builder->layout.box_indexes[index_of(builder, node)] == index)
				add_slivers(builder, index, node, node, before);
		return;
	}
	call_node_for_each_child(child, calls, box.last)
	{
		if (!is_wide(builder, child))
			continue;
		add_wide(builder, index, child, before);
		before += child->total;
	}
	add_slivers(builder, index, box.first, box.last, before);
}

static struct flame_layout build(const struct calls *calls, const struct flame_request *request, bool folds_trunks)
{
	const struct call_node *const root = calls->nodes.items;
	AUTO_FREE bool *is_on_path = ecalloc(calls->nodes.count, sizeof(bool));
	struct flame_builder builder = {
		.layout = { .calls = calls, .box_indexes = ecalloc(calls->nodes.count, sizeof(uint32_t)) },
		.request = request,
		.scale = (double)request->width / (double)MAX(root->total, 1),
		.folds_trunks = folds_trunks,
		.is_on_path = is_on_path,
	};

	for (const struct call_node *node = request->selected; node && node->depth; node = root + node->parent)
		is_on_path[node - root] = true;
	vector_push(&builder.layout.boxes, (struct flame_box){ FLAME_FUNCTION, root, root, .line = -1 });
	for (uint32_t index = 0; index < builder.layout.boxes.count; index++)
		add_children(&builder, index);
	for (size_t i = 1; i < calls->nodes.count; i++)
		builder.layout.boxes.items[builder.layout.box_indexes[i]].matches |=
			calls_callee(calls, root + i)->matches;
	return builder.layout;
}

/* The selection has no say in whether trunks are folded, so that moving it does not rearrange the graph. */
struct flame_layout flame_layout_make(const struct calls *calls, const struct flame_request *request)
{
	struct flame_layout unfolded = build(calls, &(struct flame_request){ .width = request->width }, false);
	const bool folds_trunks = flame_layout_lines(&unfolded) > request->height;

	flame_layout_deinit(&unfolded);
	return build(calls, request, folds_trunks);
}

void flame_layout_deinit(struct flame_layout *layout)
{
	vector_deinit(&layout->boxes);
	free(layout->box_indexes);
}
