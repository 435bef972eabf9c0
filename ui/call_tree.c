/* The call tree, from the top down or from the bottom up. Only a fork indents, so deep stacks keep their room. */
#include "ui/outline.h"

enum {
	OPEN_PART = 4, /* of the whole: every node with so much is open at first */
	HOT_PART = 8   /* of its first node: the hot path ends where less is left */
};

static bool is_open(const struct ui *ui, const struct call_node *node)
{
	return node->child_count && map_find(&ui->browsing.opened, &node->id);
}

static void set_open(struct ui *ui, const struct call_node *node, bool opens)
{
	if (opens)
		map_insert(&ui->browsing.opened, &node->id, NULL);
	else
		map_remove(&ui->browsing.opened, &node->id);
}

/*
 * Until the user steers, each snapshot has its own hot path. That ends where time is spent or scatters, and from the
 * top down the selection is there.
 */
static void open_hot_path(struct ui *ui)
{
	const struct calls *const calls = &ui->snapshot->calls;
	const bool is_downwards = ui->snapshot->query.calls.shape == CALLS_DOWN;
	const struct call_node *node = calls_hottest_child(calls, calls->nodes.items);
	const uint64_t least = node->total / HOT_PART;

	map_deinit(&ui->browsing.opened);
	ui->browsing.place.id = node->id;
	for (const struct call_node *child;
	     (child = calls_hottest_child(calls, node)) && child->total >= MAX(least, node->self); node = child) {
		set_open(ui, node, true);
		ui->browsing.place.id = is_downwards ? child->id : ui->browsing.place.id;
	}
	vector_for_each(other, &calls->nodes)
		if (is_downwards && other->total * OPEN_PART >= calls->nodes.items->total &&
		    other->self * 2 < other->total)
			set_open(ui, other, true);
}

static void push_children(const struct ui *ui, outline *waiting, const struct call_node *node, int32_t indent,
                          int64_t fork)
{
	for (uint32_t i = node->child_count; i--;) {
		const struct call_node *const child = &ui->snapshot->calls.nodes.items[node->first_child + i];

		vector_push(waiting, (struct outline_row){
					     .node = child,
					     .mark = !child->child_count  ? " "
		                                     : is_open(ui, child) ? ui->glyphs->opened
		                                                          : ui->glyphs->closed,
					     .indent = indent + (node->child_count > 1),
					     .fork = fork,
					     .has_siblings = node->child_count > 1,
					     .is_last = i + 1 == node->child_count,
				     });
	}
}

static outline list_rows(struct ui *ui)
{
	outline rows = { 0 }, waiting = { 0 };

	if (!ui->browsing.is_steered)
		open_hot_path(ui);
	for (push_children(ui, &waiting, ui->snapshot->calls.nodes.items, 0, -1); waiting.count;) {
		const struct outline_row row = waiting.items[--waiting.count];

		if (is_open(ui, row.node))
			push_children(ui, &waiting, row.node, row.indent,
			              row.has_siblings ? (int64_t)rows.count : row.fork);
		vector_push(&rows, row);
	}
	vector_deinit(&waiting);
	return rows;
}

static void draw(struct ui *ui, int32_t y, int32_t end_y)
{
	outline_draw(ui,
	             ui->snapshot->query.calls.shape == CALLS_DOWN ? "Top-down: each calls those below"
	                                                           : "Bottom-up: each is called by those below",
	             y, end_y);
}

/* A chain without forks opens all at once. */
static bool toggle(struct ui *ui, const struct call_node *node)
{
	const struct call_node *const nodes = ui->snapshot->calls.nodes.items;
	const bool opens = !is_open(ui, node);

	calls_select(ui, node);
	set_open(ui, node, opens);
	for (const struct call_node *link = node; opens && link->child_count == 1;)
		set_open(ui, link = &nodes[link->first_child], true);
	return node->child_count;
}

static void move_sideways(struct ui *ui, int32_t step)
{
	const struct call_node *const node = outline_settle(ui);

	if (node->child_count && is_open(ui, node) == (step < 0))
		toggle(ui, node);
	else if (step < 0 ? node->depth > 1 : node->child_count)
		calls_select(ui, &ui->snapshot->calls.nodes.items[step < 0 ? node->parent : node->first_child]);
}

static bool reveal(struct ui *ui, const struct call_node *node)
{
	calls_select(ui, node);
	while (node->depth > 1)
		set_open(ui, node = &ui->snapshot->calls.nodes.items[node->parent], true);
	return true;
}

const struct calls_view tree_view = { draw,   outline_settle, outline_move,    move_sideways,
	                              toggle, reveal,         outline_node_at, list_rows };
