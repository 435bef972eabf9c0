#include "src/profile/calls/nodes.h"

struct node_order {
	const struct calls *calls;
	bool by_name;
};

struct call_node nodes_make_child(const struct calls *calls, uint32_t parent, uint32_t callee, bool is_caller)
{
	const struct call_node *const above = &calls->nodes.items[parent];
	const struct callee *const own = &calls->callees.items[callee];

	return (struct call_node){ .id = nodes_child_id(above->id + is_caller, own->id),
		                   .baseline_id = nodes_child_id(above->baseline_id + is_caller, own->baseline_id),
		                   .callee = callee,
		                   .parent = parent,
		                   .depth = above->depth + 1,
		                   .is_caller = is_caller };
}

static int compare_children(const void *left, const void *right, void *context)
{
	const struct node_order *const order = context;
	const struct call_node *const a = left, *const b = right;

	if (a->is_caller != b->is_caller)
		return COMPARE(b->is_caller, a->is_caller);
	if (!order->by_name && a->total != b->total)
		return COMPARE(b->total, a->total);

	const struct callee *const one = calls_callee(order->calls, a), *const other = calls_callee(order->calls, b);
	const int by_name = strcmp(one->symbol, other->symbol), by_dso = strcmp(one->dso, other->dso);
	if (by_name || by_dso)
		return by_name ? by_name : by_dso;
	return one->id.symbol != other->id.symbol ? COMPARE(one->id.symbol, other->id.symbol) : COMPARE(a->id, b->id);
}

void nodes_adopt(struct calls *calls, uint32_t parent, size_t first, bool by_name)
{
	const size_t count = calls->nodes.count - first;

	qsort_r(calls->nodes.items + first, count, sizeof(struct call_node), compare_children,
	        &(struct node_order){ calls, by_name });
	calls->nodes.items[parent].first_child = (uint32_t)first;
	calls->nodes.items[parent].child_count = (uint32_t)count;
}
