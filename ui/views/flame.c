/* The flame graph view, with its root on top. A box is as wide as its share, and its name decides its colour. */
#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/report/layout/units.h"
#include "ui/views/calls.h"
#include "ui/views/flame_layout.h"

enum {
	MIN_NAME_WIDTH = 14
};

#define AUTO_LAYOUT __attribute__((cleanup(flame_layout_deinit))) struct flame_layout

static struct flame_layout lay_out(const struct view *view, const struct call_node *selected)
{
	return flame_layout_make(calls_of(view),
	                         &(struct flame_request){ canvas_body_width(), view->canvas->body_height,
	                                                  view->state->snapshot->query.calls.focus_depth, selected });
}

/* At first the selection is where the time divides, as far as that is on the screen together with the root. */
static const struct call_node *first_selection(const struct view *view)
{
	const struct calls *const calls = calls_of(view);
	const struct call_node *node = calls_hottest_child(calls, calls->nodes.items);
	const uint64_t threshold = node->total - node->total / 4;
	AUTO_LAYOUT layout = lay_out(view, NULL);

	for (const struct call_node *child;
	     (child = calls_hottest_child(calls, node)) && flame_box_of(&layout, node)->kind != FLAME_SLIVERS &&
	     flame_box_of(&layout, child)->line < view->canvas->body_height &&
	     (flame_box_of(&layout, node)->kind == FLAME_TRUNK || (child->total >= threshold && child->child_count));)
		node = child;
	return node;
}

static const struct call_node *selected_node(struct view *view)
{
	vector_for_each(node, &calls_of(view)->nodes)
		if (calls_view_of(view)->is_pinned && node->depth && node->id == calls_view_of(view)->selected_id)
			return node;
	return first_selection(view);
}

static enum style style_of_box(const struct snapshot *snapshot, const struct call_node *node)
{
	const struct callee *const callee = calls_callee(&snapshot->calls, node);
	const uint32_t shade = (uint32_t)(hash_string(0, callee->symbol) % FLAME_SHADES);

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

/* A trunk reads "first › 12 more › last", or as much of that as fits. */
static char *label_trunk(const struct canvas *canvas, const struct flame_box *box, int32_t room)
{
	const struct calls *const calls = &canvas->snapshot->calls;
	const char *const crumb = canvas->glyphs->crumb;
	AUTO_FREE char *middle = box->node_count > 2 ? easprintf(" %s %u more %s ", crumb, box->node_count - 2, crumb)
	                                             : easprintf(" %s ", crumb);
	AUTO_FREE char *count = easprintf(" +%u", box->node_count - 1);
	const int32_t both_room = room - text_width(middle);
	AUTO_FREE char *whole_first = calls_label(canvas, calls_callee(calls, box->first), room);
	const int32_t first_width = text_width(whole_first);

	if (both_room < MIN(first_width, MIN_NAME_WIDTH) + MIN_NAME_WIDTH) {
		const bool has_count = room - text_width(count) >= MIN_NAME_WIDTH / 2;
		AUTO_FREE char *name = calls_label(canvas, calls_callee(calls, box->first),
		                                   room - (has_count ? text_width(count) : 1));

		return easprintf("%s%s", name, has_count ? count : "+");
	}

	AUTO_FREE char *last =
		calls_label(canvas, calls_callee(calls, box->last), MAX(both_room / 2, both_room - first_width));
	AUTO_FREE char *first = calls_label(canvas, calls_callee(calls, box->first), both_room - text_width(last));
	return easprintf("%s%s%s", first, middle, last);
}

static char *label_slivers(const struct flame_box *box, int32_t room)
{
	AUTO_FREE char *words = easprintf("%u more", box->node_count), *count = easprintf("+%u", box->node_count);

	return estrdup(text_width(words) <= room ? words : text_width(count) <= room ? count : "");
}

static void draw_box(const struct view *view, const struct flame_box *box, bool selected)
{
	const struct canvas *const canvas = view->canvas;
	const bool is_merged = box->kind == FLAME_SLIVERS && box->node_count > 1;
	const enum style style = selected       ? STYLE_FLAME_SELECTED
	                         : box->matches ? STYLE_MATCH
	                         : is_merged    ? STYLE_FLAME_LABEL
	                                        : style_of_box(canvas->snapshot, box->first);
	struct pen pen = { &canvas->theme, canvas->body_y + box->line - (int32_t)view->top, box->x, box->x + box->width,
		           style };

	if (!box->width || (size_t)box->line - view->top >= (size_t)canvas->body_height)
		return;
	pen_put(&pen, style, canvas->glyphs->edge);
	if (pen_room(&pen) > 1) {
		AUTO_FREE char *label =
			is_merged ? label_slivers(box, pen_room(&pen))
			: box->kind == FLAME_TRUNK
				? label_trunk(canvas, box, pen_room(&pen))
				: calls_label(canvas, calls_callee(calls_of(view), box->first), pen_room(&pen));

		pen_put(&pen, style, label);
	}
	pen_fill(&pen, pen.limit);
}

static void draw_title(const struct canvas *canvas, const struct call_node *node)
{
	const struct snapshot *const snapshot = canvas->snapshot;
	const struct callee *const callee = calls_callee(&snapshot->calls, node);
	struct pen pen = canvas_title_pen(canvas);

	if (snapshot->query.is_of_wakers)
		pen_put(&pen, STYLE_TITLES, " Wakers ");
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
	const struct call_node *const selected = selected_node(view);
	const bool is_pinned = calls_view_of(view)->is_pinned;
	AUTO_LAYOUT layout = lay_out(view, selected);
	const struct flame_box *const selected_box = flame_box_of(&layout, selected);
	const size_t lines = (size_t)flame_layout_lines(&layout);

	view_set_position(view, (size_t)selected_box->line, is_pinned ? view->top : 0);
	view_scroll(view, lines, 0, is_pinned ? (size_t)view->canvas->body_height / 4 : 0);
	draw_title(view->canvas, selected);
	vector_for_each(box, &layout.boxes)
		draw_box(view, box, false);
	draw_box(view, selected_box, true);
	canvas_draw_scroll_bar(view->canvas, view->top, lines);
}

/* A trunk is one line, and so one step. */
static void move(struct view *view, int64_t lines)
{
	const struct calls *const calls = calls_of(view);
	const struct call_node *node = selected_node(view);
	AUTO_LAYOUT layout = lay_out(view, node);

	for (; lines < 0 && node->depth > 1; lines++) {
		const struct call_node *const caller =
			&calls->nodes.items[(flame_box_of(&layout, node)->kind == FLAME_TRUNK
		                                     ? flame_box_of(&layout, node)->first
		                                     : node)
		                                    ->parent];

		node = flame_box_of(&layout, caller)->kind == FLAME_TRUNK ? flame_box_of(&layout, caller)->first
		                                                          : caller;
	}
	for (; lines > 0; lines--) {
		const struct flame_box *const box = flame_box_of(&layout, node);
		const struct call_node *const child =
			calls_hottest_child(calls, box->kind == FLAME_TRUNK ? box->last : node);

		node = child && flame_box_of(&layout, child)->width ? child : node;
		if (node != child)
			break;
	}
	calls_select(view, node);
}

/* Whether, in the direction of `step`, one node is before another: by box, and within a box by their indexes. */
static bool precedes(const struct flame_layout *layout, const struct call_node *a, const struct call_node *b,
                     int32_t step)
{
	const struct flame_box *const box_a = flame_box_of(layout, a), *const box_b = flame_box_of(layout, b);

	return (box_a != box_b ? COMPARE(box_b, box_a) : COMPARE(b, a)) == step;
}

/* Goes through all nodes of the line, also those that share a box. The title names them. */
static void move_sideways(struct view *view, int32_t step)
{
	const struct call_node *const from = selected_node(view), *next = NULL;
	AUTO_LAYOUT layout = lay_out(view, from);

	vector_for_each(node, &calls_of(view)->nodes)
		if (flame_box_of(&layout, node)->line == flame_box_of(&layout, from)->line &&
		    flame_box_of(&layout, node)->width && precedes(&layout, from, node, step) &&
		    (!next || precedes(&layout, node, next, step)))
			next = node;
	if (next)
		calls_select(view, next);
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
	return true;
}

static const struct call_node *node_at(struct view *view, size_t line, int32_t x)
{
	AUTO_LAYOUT layout = lay_out(view, selected_node(view));

	vector_for_each(box, &layout.boxes)
		if ((size_t)box->line == view->top + line && x >= box->x && x < box->x + box->width)
			return box->first;
	return NULL;
}

const struct view_ops flame_view =
	CALLS_VIEW_OPS(.open_label = "Zoom", .shows_all_stacks = true, .draw = draw, .selected = selected_node,
                       .move = move, .move_sideways = move_sideways, .open = focus, .node_at = node_at);
