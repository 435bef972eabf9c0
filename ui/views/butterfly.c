#include "ui/views/butterfly.h"

#include "ui/views/outline.h"

static const struct call_node *centre_of(const struct view *view)
{
	return &calls_of(view)->nodes.items[1];
}

/* The largest caller and the largest callee are next to the function. */
static outline list_rows(struct view *view)
{
	const struct calls *const calls = calls_of(view);
	const struct call_node *const centre = centre_of(view);
	const struct call_node *const children = calls->nodes.items + centre->first_child;
	uint32_t callers = 0;
	outline rows = { 0 };

	while (callers < centre->child_count && children[callers].is_caller)
		callers++;
	vector_push(&rows, (struct outline_row){ .heading = callers ? "Called by" : "Called by nothing" });
	for (uint32_t i = callers; i--;)
		vector_push(&rows, (struct outline_row){ .node = &children[i], .mark = "  ", .fork = -1 });
	vector_push(&rows, (struct outline_row){ .node = centre, .mark = view->canvas->glyphs->dot, .fork = -1 });
	vector_push(&rows,
	            (struct outline_row){ .heading = callers < centre->child_count ? "Calls" : "Calls nothing" });
	for (uint32_t i = callers; i < centre->child_count; i++)
		vector_push(&rows, (struct outline_row){ .node = &children[i], .mark = "  ", .fork = -1 });
	if (!calls_view_of(view)->is_pinned) {
		calls_set_selected(view, centre);
		view_set_position(view, view->index,
		                  (size_t)minus_or_zero(callers + 1, (uint64_t)view->canvas->body_height / 2));
	}
	return rows;
}

static bool walk(struct view *view, const struct call_node *node)
{
	if (node != centre_of(view))
		butterfly_open(view->stack, calls_callee(calls_of(view), node)->id);
	return node != centre_of(view);
}

static const struct view_ops butterfly_view = CALLS_VIEW_OPS(
	OUTLINE_OPS, .list_rows = list_rows, .open_label = "Walk", .open = walk,
	.title = "Callers and callees: the share of each call", .wakers_title = "Callers and callees among the wakers");

void butterfly_open(struct view_stack *stack, struct function_id function)
{
	if (!state_check_loaded(stack->state, function))
		return;
	view_close_layers(stack, LAYER_ANNOTATION);
	view_push(stack, &butterfly_view, LAYER_CALL_STEP);

	struct query *const query = state_requery(stack->state);
	query->calls = (struct calls_request){ CALLS_AROUND, query->calls.with_inlined, .function = function };
	query->filter[0] = '\0'; /* it has served to find the function, and would hide some of its calls */
	state_enable_stacks(stack->state);
}
