/* The call tree view, top-down or bottom-up. Only a fork indents, so that deep stacks still fit the screen. */
#include "ui/views/outline.h"

enum {
	EXPANDED_DIVISOR = 4, /* a node with a quarter of the whole starts out expanded */
	HOT_PATH_DIVISOR = 8  /* the hot path ends where less than an eighth of its first node's total is left */
};

static bool is_expanded(const struct view *view, const struct call_node *node)
{
	return node->child_count && map_find(&calls_view_of(view)->root->expanded, &node->id);
}

/*
 * Expands the hot path, which ends where the time is spent or scatters. Top-down, its end is selected. This is done for
 * each snapshot until the user moves the selection.
 */
static void expand_hot_path(struct view *view)
{
	const struct calls *const calls = calls_of(view);
	const bool is_top_down = view->state->snapshot->query.calls.shape == CALLS_DOWN;
	const struct call_node *node = calls_hottest_child(calls, calls->nodes.items);
	const uint64_t threshold = node->total / HOT_PATH_DIVISOR;

	calls_collapse_all(view);
	calls_set_selected(view, node);
	for (const struct call_node *child;
	     (child = calls_hottest_child(calls, node)) && child->total >= MAX(threshold, node->self); node = child) {
		calls_set_expanded(view, node, true);
		if (is_top_down)
			calls_set_selected(view, child);
	}
	vector_for_each(other, &calls->nodes)
		if (is_top_down && other->total * EXPANDED_DIVISOR >= calls->nodes.items->total &&
		    other->self * 2 < other->total)
			calls_set_expanded(view, other, true);
}

static void push_children(const struct view *view, outline *pending, const struct call_node *node, int32_t indent,
                          int64_t fork)
{
	for (uint32_t i = node->child_count; i--;) {
		const struct call_node *const child = &calls_of(view)->nodes.items[node->first_child + i];
		const bool has_siblings = node->child_count > 1;
		const char *const mark =
			is_expanded(view, child) ? view->canvas->glyphs->opened : view->canvas->glyphs->closed;

		vector_push(pending,
		            (struct outline_row){ child, NULL, child->child_count ? mark : " ", indent + has_siblings,
		                                  fork, has_siblings, .is_last = i + 1 == node->child_count });
	}
}

static outline list_rows(struct view *view)
{
	outline rows = { 0 }, pending = { 0 };

	if (!calls_view_of(view)->root->is_manual)
		expand_hot_path(view);
	for (push_children(view, &pending, calls_of(view)->nodes.items, 0, -1); pending.count;) {
		const struct outline_row row = pending.items[--pending.count];

		if (is_expanded(view, row.node))
			push_children(view, &pending, row.node, row.indent,
			              row.has_siblings ? (int64_t)rows.count : row.fork);
		vector_push(&rows, row);
	}
	vector_deinit(&pending);
	return rows;
}

/* Expands or collapses a node. A chain without forks expands all at once. */
static bool toggle(struct view *view, const struct call_node *node)
{
	const struct call_node *const nodes = calls_of(view)->nodes.items;
	const bool expands = !is_expanded(view, node);

	calls_select(view, node);
	calls_set_expanded(view, node, expands);
	for (const struct call_node *link = node; expands && link->child_count == 1;)
		calls_set_expanded(view, link = &nodes[link->first_child], true);
	return node->child_count;
}

static void move_sideways(struct view *view, int32_t step)
{
	const struct call_node *const node = outline_selected(view);

	if (node->child_count && is_expanded(view, node) == (step < 0))
		toggle(view, node);
	else if (step < 0 ? node->depth > 1 : node->child_count)
		calls_select(view, &calls_of(view)->nodes.items[step < 0 ? node->parent : node->first_child]);
}

static void reveal(struct view *view, const struct call_node *node)
{
	while (node->depth > 1)
		calls_set_expanded(view, node = &calls_of(view)->nodes.items[node->parent], true);
}

#define TREE_OPS                                                                                                       \
	OUTLINE_OPS, .list_rows = list_rows, .open_label = "Open", .shows_all_stacks = true, .can_invert = true,       \
		     .move_sideways = move_sideways, .open = toggle, .reveal = reveal

const struct view_ops top_down_view = CALLS_VIEW_OPS(TREE_OPS, .title = "Top-down: each calls those below",
                                                     .wakers_title = "Wakers, top-down: each calls those below");
const struct view_ops bottom_up_view = CALLS_VIEW_OPS(TREE_OPS, .title = "Bottom-up: each is called by those below",
                                                      .wakers_title = "Wakers, bottom-up: called by those below");
