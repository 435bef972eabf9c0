/* The flame graph view, with its root on top. A box is as wide as its share, and its name decides its colour. */
#include <math.h>

#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/report/layout/units.h"
#include "ui/views/calls.h"

/* Where a node is drawn. A node that is too narrow to be shown has a width of 0. */
struct box {
	uint64_t before; /* the sum of the counts to the left of the box */
	int32_t x, width;
};

/* Returns one box for each node. The caller frees the array. */
static struct box *lay_out(const struct calls *calls)
{
	struct box *const boxes = ecalloc(calls->nodes.count, sizeof(*boxes));
	const double scale = (double)canvas_body_width() / (double)MAX(calls->nodes.items->total, 1);

	vector_for_each(node, &calls->nodes) {
		uint64_t before = boxes[node - calls->nodes.items].before;

		call_node_for_each_child(child, calls, node)
		{
			const int32_t x = (int32_t)lround((double)before * scale);

			boxes[child - calls->nodes.items] =
				(struct box){ before, x, (int32_t)lround((double)(before + child->total) * scale) - x };
			before += child->total;
		}
	}
	return boxes;
}

/* At first the selection is where the graph begins to spread out, as the boxes above that are all alike. */
static const struct call_node *first_selection(const struct calls *calls)
{
	const struct call_node *node = calls_hottest_child(calls, calls->nodes.items);
	const uint64_t threshold = node->total - node->total / 4;

	for (const struct call_node *child;
	     (child = calls_hottest_child(calls, node)) && child->total >= threshold && child->child_count;)
		node = child;
	return node;
}

/* While the selected node is too narrow to be shown, its nearest visible caller is selected in its place. */
static const struct call_node *selected_node(struct view *view)
{
	const struct calls *const calls = calls_of(view);
	const struct call_node *node = NULL;
	AUTO_FREE struct box *boxes = lay_out(calls);

	vector_for_each(candidate, &calls->nodes)
		if (!node && calls_view_of(view)->is_pinned && candidate->depth &&
		    candidate->id == calls_view_of(view)->selected_id)
			node = candidate;
	if (!node)
		node = first_selection(calls);
	while (node->depth > 1 && !boxes[node - calls->nodes.items].width)
		node = &calls->nodes.items[node->parent];
	return node;
}

static enum style style_of_box(const struct snapshot *snapshot, const struct call_node *node)
{
	const struct callee *const callee = calls_callee(&snapshot->calls, node);
	const uint32_t shade = (uint32_t)(hash_string(0, callee->symbol) % FLAME_SHADES);

	if (callee->matches)
		return STYLE_MATCH;
	if (snapshot->calls.has_deltas && node->delta.is_noise)
		return STYLE_FLAME_LABEL;
	if (snapshot->calls.has_deltas)
		return (node->delta.change > 0 ? STYLE_FLAME_MORE : STYLE_FLAME_LESS) +
		       (uint32_t)MIN(delta_strength(&node->delta) * FLAME_SHADES, FLAME_SHADES - 1);
	if (callee->code == CODE_KERNEL)
		return STYLE_FLAME_KERNEL + shade;
	if (callee->code == CODE_GENERATED || callee->code == CODE_INTERPRETED)
		return STYLE_FLAME_GENERATED + shade;
	if (callee->code != CODE_USER)
		return STYLE_FLAME_LABEL;
	return (event_is_wait(&snapshot->events.items[snapshot->sort_index].event) ? STYLE_FLAME_WAITING
	                                                                           : STYLE_FLAME_USER) +
	       shade;
}

static void draw_box(const struct canvas *canvas, const struct call_node *node, const struct box *box, bool selected,
                     size_t line)
{
	const enum style style = selected ? STYLE_FLAME_SELECTED : style_of_box(canvas->snapshot, node);
	struct pen pen = { &canvas->theme, canvas->body_y + (int32_t)line, box->x, box->x + box->width, style };

	pen_put(&pen, style, canvas->glyphs->edge);
	if (pen_room(&pen) > 1) {
		AUTO_FREE char *label =
			calls_label(canvas, calls_callee(&canvas->snapshot->calls, node), pen_room(&pen));

		pen_put(&pen, style, label);
	}
	pen_fill(&pen, pen.limit);
}

static void draw_title(const struct canvas *canvas, const struct call_node *node)
{
	const struct snapshot *const snapshot = canvas->snapshot;
	const struct callee *const callee = calls_callee(&snapshot->calls, node);
	struct pen pen = canvas_title_pen(canvas);

	pen_printf(&pen, STYLE_SORTED_TITLE, " %5.1f%%", percent_of(node->total, snapshot->calls.whole));
	if (snapshot->calls.has_deltas)
		pen_printf(&pen, STYLE_TITLES, "  %s %s %s", canvas->glyphs->delta,
		           units_cost_delta(snapshot, &node->delta).text, units_relative_delta(&node->delta).text);
	pen_printf(&pen, STYLE_TITLES, "  self %.1f%%  %s  ", percent_of(node->self, snapshot->calls.whole),
	           units_event_rate(&snapshot->events.items[snapshot->sort_index], node->total).text);

	AUTO_FREE char *label = calls_label(canvas, callee, pen_room(&pen));
	pen_put(&pen, STYLE_TITLES, label);
	if (*callee->dso && pen_room(&pen) > text_width(callee->dso) + 4)
		pen_printf(&pen, STYLE_TITLES, " in %s", callee->dso);
	pen_fill(&pen, pen.limit);
}

static void draw(struct view *view)
{
	const struct calls *const calls = calls_of(view);
	const struct call_node *const selected = selected_node(view);
	const size_t line = selected->depth - 1;
	AUTO_FREE struct box *boxes = lay_out(calls);
	size_t lines = 0;

	vector_for_each(node, &calls->nodes)
		lines = boxes[node - calls->nodes.items].width ? node->depth : lines;
	view_set_position(view, line, calls_view_of(view)->is_pinned ? view->top : (size_t)minus_or_zero(line, 1));
	view_scroll(view, lines, 0, (size_t)view->canvas->body_height / 4);
	draw_title(view->canvas, selected);
	vector_for_each(node, &calls->nodes) {
		const struct box *const box = &boxes[node - calls->nodes.items];

		if (box->width && node->depth - 1 - view->top < (size_t)view->canvas->body_height)
			draw_box(view->canvas, node, box, node == selected, node->depth - 1 - view->top);
	}
	canvas_draw_scroll_bar(view->canvas, view->top, lines);
}

static void move(struct view *view, int64_t lines)
{
	const struct calls *const calls = calls_of(view);
	const struct call_node *node = selected_node(view);
	AUTO_FREE struct box *boxes = lay_out(calls);

	for (; lines < 0 && node->depth > 1; lines++)
		node = &calls->nodes.items[node->parent];
	for (const struct call_node *child;
	     lines > 0 && (child = calls_hottest_child(calls, node)) && boxes[child - calls->nodes.items].width;
	     lines--)
		node = child;
	calls_select(view, node);
}

static bool is_visible(struct view *view, const struct call_node *node)
{
	AUTO_FREE struct box *boxes = lay_out(calls_of(view));

	return boxes[node - calls_of(view)->nodes.items].width;
}

/* The nodes of one depth are adjacent in the snapshot, from left to right. */
static void move_sideways(struct view *view, int32_t step)
{
	const struct calls *const calls = calls_of(view);
	const struct call_node *const from = selected_node(view);
	AUTO_FREE struct box *boxes = lay_out(calls);

	for (const struct call_node *node = from + step;
	     node < calls->nodes.items + calls->nodes.count && node->depth == from->depth; node += step) {
		if (boxes[node - calls->nodes.items].width) {
			calls_select(view, node);
			return;
		}
	}
}

/* Opens another flame graph, of only the stacks that run through the node. */
static bool focus(struct view *view, const struct call_node *node)
{
	if (node->id == view->state->query.calls.focus)
		return false;

	struct view *const focused = view_push(view->stack, view->ops, LAYER_CALL_STEP);
	struct calls_request *const request = &state_requery(view->state)->calls;

	request->focus = node->id;
	request->focus_depth = node->depth;
	calls_select(view, node);
	calls_select(focused, node);
	view_set_position(focused, 0, (size_t)minus_or_zero(node->depth, 2));
	return true;
}

static const struct call_node *node_at(struct view *view, size_t line, int32_t x)
{
	const struct calls *const calls = calls_of(view);
	AUTO_FREE struct box *boxes = lay_out(calls);

	vector_for_each(node, &calls->nodes) {
		const struct box *const box = &boxes[node - calls->nodes.items];

		if (node->depth == view->top + line + 1 && x >= box->x && x < box->x + box->width)
			return node;
	}
	return NULL;
}

const struct view_ops flame_view =
	CALLS_VIEW_OPS(.open_label = "Zoom", .shows_all_stacks = true, .draw = draw, .selected = selected_node,
                       .move = move, .move_sideways = move_sideways, .open = focus, .reveal = is_visible,
                       .node_at = node_at);
