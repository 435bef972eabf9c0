/* One function between its callers, above it, and its callees, below. Opening either makes that the function. */
#include "ui/outline.h"

static const struct call_node *centre_of(const struct ui *ui)
{
	return &ui->snapshot->calls.nodes.items[1];
}

/* The largest of both lie next to the function. */
static outline list_rows(struct ui *ui)
{
	const struct calls *const calls = &ui->snapshot->calls;
	const struct call_node *const centre = centre_of(ui), *const children =
								      calls->nodes.items + centre->first_child;
	uint32_t callers = 0;
	outline rows = { 0 };

	while (callers < centre->child_count && children[callers].is_caller)
		callers++;
	vector_push(&rows, (struct outline_row){ .heading = callers ? "Called by" : "Called by nothing" });
	for (uint32_t i = callers; i--;)
		vector_push(&rows, (struct outline_row){ .node = &children[i], .mark = "  ", .fork = -1 });
	vector_push(&rows, (struct outline_row){ .node = centre, .mark = ui->glyphs->dot, .fork = -1 });
	vector_push(&rows,
	            (struct outline_row){ .heading = callers < centre->child_count ? "Calls" : "Calls nothing" });
	for (uint32_t i = callers; i < centre->child_count; i++)
		vector_push(&rows, (struct outline_row){ .node = &children[i], .mark = "  ", .fork = -1 });
	if (!ui->browsing.place.follows) {
		ui->browsing.place.id = centre->id;
		ui->browsing.place.top = (size_t)minus_or_zero(callers + 1, (uint64_t)ui->body_height / 2);
	}
	return rows;
}

static void draw(struct ui *ui, int32_t y, int32_t end_y)
{
	outline_draw(ui, "Callers and callees: the share of each call", y, end_y);
}

static bool walk(struct ui *ui, const struct call_node *node)
{
	if (node != centre_of(ui))
		calls_show_around(ui, calls_callee(&ui->snapshot->calls, node)->id);
	return node != centre_of(ui);
}

static bool reveal(struct ui *ui, const struct call_node *node)
{
	calls_select(ui, node);
	return true;
}

const struct calls_view around_view = { draw, outline_settle, outline_move,    NULL,
	                                walk, reveal,         outline_node_at, list_rows };
