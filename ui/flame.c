/* The flame graph, with its root on top. A box is as wide as its share, and has a colour that follows from its name. */
#include <math.h>

#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/report/layout/units.h"
#include "ui/calls.h"
#include "ui/parts.h"

/* Of a node; one that is too narrow to be shown has no width. */
struct box {
	uint64_t before; /* the counts to its left */
	int32_t x, width;
};

/* One for each node, to free. */
static struct box *lay_out(const struct calls *calls)
{
	struct box *const boxes = ecalloc(calls->nodes.count, sizeof(*boxes));
	const double scale = (double)ui_table_width() / (double)MAX(calls->nodes.items->total, 1);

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

/* At first the selection is where the graph begins to spread out, as all above that is much the same box. */
static const struct call_node *first_selection(const struct calls *calls)
{
	const struct call_node *node = calls_hottest_child(calls, calls->nodes.items);
	const uint64_t least = node->total - node->total / 4;

	for (const struct call_node *child;
	     (child = calls_hottest_child(calls, node)) && child->total >= least && child->child_count;)
		node = child;
	return node;
}

/* One that has become too narrow gives way to its caller, and is selected again if it comes back. */
static const struct call_node *settle(struct ui *ui)
{
	const struct calls *const calls = &ui->snapshot->calls;
	const struct call_node *node = ui->browsing.place.follows ? calls_find_selected(ui) : NULL;
	AUTO_FREE struct box *boxes = lay_out(calls);

	if (!node)
		node = first_selection(calls);
	while (node->depth > 1 && !boxes[node - calls->nodes.items].width)
		node = &calls->nodes.items[node->parent];
	return node;
}

static enum style style_of(const struct snapshot *snapshot, const struct call_node *node)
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
	if (callee->code == CODE_GENERATED)
		return STYLE_FLAME_GENERATED + shade;
	if (callee->code != CODE_USER)
		return STYLE_FLAME_LABEL;
	return (event_is_wait(&snapshot->events.items[snapshot->sorting].event) ? STYLE_FLAME_WAITING
	                                                                        : STYLE_FLAME_USER) +
	       shade;
}

static void draw_box(const struct ui *ui, const struct call_node *node, const struct box *box, bool selected, int32_t y)
{
	const enum style style = selected ? STYLE_FLAME_SELECTED : style_of(ui->snapshot, node);
	struct pen pen = { &ui->theme, y, box->x, box->x + box->width };

	pen_put(&pen, style, ui->glyphs->edge);
	if (pen_room(&pen) > 1) {
		AUTO_FREE char *label = calls_label(ui, calls_callee(&ui->snapshot->calls, node), pen_room(&pen));

		pen_put(&pen, style, label);
	}
	pen_fill(&pen, style, pen.limit);
}

static void draw_title(const struct ui *ui, const struct call_node *node, int32_t y)
{
	const struct snapshot *const snapshot = ui->snapshot;
	const struct callee *const callee = calls_callee(&snapshot->calls, node);
	struct pen pen = pen_at(&ui->theme, y);

	pen_printf(&pen, STYLE_SORTED_TITLE, " %5.1f%%", percent_of(node->total, snapshot->calls.whole));
	if (snapshot->calls.has_deltas)
		pen_printf(&pen, STYLE_TITLES, "  %s %s %s", ui->glyphs->delta,
		           units_cost_delta(snapshot, &node->delta).text, units_relative_delta(&node->delta).text);
	pen_printf(&pen, STYLE_TITLES, "  self %.1f%%  %s  ", percent_of(node->self, snapshot->calls.whole),
	           units_event_rate(&snapshot->events.items[snapshot->sorting], node->total).text);

	AUTO_FREE char *label = calls_label(ui, callee, pen_room(&pen));
	pen_put(&pen, STYLE_TITLES, label);
	if (*callee->dso && pen_room(&pen) > text_width(callee->dso) + 4)
		pen_printf(&pen, STYLE_TITLES, " in %s", callee->dso);
	pen_fill(&pen, STYLE_TITLES, pen.limit);
}

static void draw(struct ui *ui, int32_t y, __attribute__((unused)) int32_t end_y)
{
	const struct calls *const calls = &ui->snapshot->calls;
	const struct call_node *const selected = settle(ui);
	const size_t height = (size_t)MAX(ui->body_height, 1), line = selected->depth - 1;
	struct call_place *const place = &ui->browsing.place;
	AUTO_FREE struct box *boxes = lay_out(calls);
	size_t lines = 0;

	vector_for_each(node, &calls->nodes)
		lines = boxes[node - calls->nodes.items].width ? node->depth : lines;
	if (!place->follows)
		place->top = (size_t)minus_or_zero(line, 1);
	place->top = MIN(CLAMP(place->top, minus_or_zero(line + 1 + height / 4, height), line),
	                 minus_or_zero(lines, height));
	draw_title(ui, selected, y);
	vector_for_each(node, &calls->nodes) {
		const struct box *const box = &boxes[node - calls->nodes.items];

		if (box->width && node->depth - 1 - place->top < (size_t)ui->body_height)
			draw_box(ui, node, box, node == selected, ui->body_y + (int32_t)(node->depth - 1 - place->top));
	}
	if (ui->body_height)
		scroll_bar_draw(ui, place->top, lines);
}

static void move(struct ui *ui, int64_t lines)
{
	const struct calls *const calls = &ui->snapshot->calls;
	const struct call_node *node = settle(ui);
	AUTO_FREE struct box *boxes = lay_out(calls);

	for (; lines < 0 && node->depth > 1; lines++)
		node = &calls->nodes.items[node->parent];
	for (const struct call_node *child;
	     lines > 0 && (child = calls_hottest_child(calls, node)) && boxes[child - calls->nodes.items].width;
	     lines--)
		node = child;
	calls_select(ui, node);
}

static bool reveal(struct ui *ui, const struct call_node *node)
{
	AUTO_FREE struct box *boxes = lay_out(&ui->snapshot->calls);
	const bool is_shown = boxes[node - ui->snapshot->calls.nodes.items].width;

	if (is_shown)
		calls_select(ui, node);
	return is_shown;
}

/* The nodes of one depth lie together, from left to right. */
static void move_sideways(struct ui *ui, int32_t step)
{
	const struct calls *const calls = &ui->snapshot->calls;
	const struct call_node *const from = settle(ui);
	AUTO_FREE struct box *boxes = lay_out(calls);

	for (const struct call_node *node = from + step;
	     node < calls->nodes.items + calls->nodes.count && node->depth == from->depth; node += step) {
		if (boxes[node - calls->nodes.items].width) {
			calls_select(ui, node);
			return;
		}
	}
}

static bool zoom(struct ui *ui, const struct call_node *node)
{
	const bool is_new = node->id != ui->query.calls.focus;

	if (is_new)
		calls_focus(ui, node);
	return is_new;
}

static const struct call_node *node_at(struct ui *ui, int32_t line, int32_t x)
{
	const struct calls *const calls = &ui->snapshot->calls;
	AUTO_FREE struct box *boxes = lay_out(calls);

	vector_for_each(node, &calls->nodes) {
		const struct box *const box = &boxes[node - calls->nodes.items];

		if (node->depth == ui->browsing.place.top + (size_t)line + 1 && x >= box->x && x < box->x + box->width)
			return node;
	}
	return NULL;
}

const struct calls_view flame_view = { draw, settle, move, move_sideways, zoom, reveal, node_at, NULL };
