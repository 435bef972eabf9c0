/*
 * Each node has a linked list of the paths that run through it, and distributes them among its children. Only nodes
 * large enough to be seen are expanded, so a million different stacks cost little more than reading them once.
 */
#include "src/profile/calls/tree.h"

#define NO_PATH UINT32_MAX

enum {
	MIN_NODE_DIVISOR = 2000, /* a node is kept if it has at least the root's total divided by this */
	MAX_NODES = 200000
};

/* A child of the node that is being expanded, before it is known whether the child is large enough. */
struct pending_child {
	struct call_node node;
	uint32_t paths;     /* the head of its list of paths */
	uint32_t last_path; /* the last path that was counted, so that recursion counts once */
};

struct tree_builder {
	struct calls *calls;
	const struct calls_request *request;
	bool is_upwards;
	uint32_t *next;         /* by path: the next path in the same list */
	VECTOR(uint32_t) lists; /* by node: the head of its list of paths */
	VECTOR(struct pending_child) pending;
	uint32_t *pending_by_callee; /* indexes into `pending` plus one, at 2 * callee + is_caller */
};

static uint64_t child_id(const struct calls *calls, uint64_t parent, uint32_t callee)
{
	return hash_bytes(parent, &calls->callees.items[callee].id, sizeof(struct function_id));
}

/* Read upwards, a path starts at the sampled function and ends before the thread's name. */
static uint32_t length_of(const struct tree_builder *builder, const struct path *path)
{
	return builder->is_upwards ? path->own_length - 1 : path->length;
}

static uint32_t step_of(const struct tree_builder *builder, const struct path *path, uint32_t depth)
{
	return builder->calls->steps.items[path->start + (builder->is_upwards ? path->own_length - 1 - depth : depth)];
}

static struct pending_child *find_child(struct tree_builder *builder, uint32_t parent, uint32_t callee, bool is_caller)
{
	const struct call_node *const above = &builder->calls->nodes.items[parent];
	uint32_t *const position = &builder->pending_by_callee[2 * callee + is_caller];

	if (!*position) {
		const struct call_node node = { .id = child_id(builder->calls, above->id + is_caller, callee),
			                        .baseline_id =
			                                hash_bytes(above->baseline_id + is_caller,
			                                           &builder->calls->callees.items[callee].baseline_id,
			                                           sizeof(struct function_id)),
			                        .callee = callee,
			                        .parent = parent,
			                        .depth = above->depth + 1,
			                        .is_caller = is_caller };

		vector_push(&builder->pending, (struct pending_child){ node, NO_PATH, NO_PATH });
		*position = (uint32_t)builder->pending.count;
	}
	return &builder->pending.items[*position - 1];
}

/*
 * Callers come first, then the largest. A flame graph is sorted by name, so that its boxes do not swap between
 * refreshes.
 */
static int compare_children(const void *left, const void *right, void *context)
{
	const struct tree_builder *const builder = context;
	const struct call_node *const a = left, *const b = right;

	if (a->is_caller != b->is_caller)
		return COMPARE(b->is_caller, a->is_caller);
	if (builder->request->shape != CALLS_FLAME && a->total != b->total)
		return COMPARE(b->total, a->total);

	const struct callee *const one = calls_callee(builder->calls, a), *const other =
										  calls_callee(builder->calls, b);
	const int by_name = strcmp(one->symbol, other->symbol),
		  by_dso = strcmp(one->dso ? one->dso : "", other->dso ? other->dso : "");

	if (by_name || by_dso)
		return by_name ? by_name : by_dso;
	return one->id.symbol != other->id.symbol ? COMPARE(one->id.symbol, other->id.symbol) : COMPARE(a->id, b->id);
}

/* Turns the pending children with a total of at least `least` into nodes, and discards the others. */
static void commit_children(struct tree_builder *builder, uint32_t parent, uint64_t least)
{
	struct calls *const calls = builder->calls;
	size_t kept = 0;

	vector_for_each(child, &builder->pending) {
		builder->pending_by_callee[2 * child->node.callee + child->node.is_caller] = 0;
		if (child->node.total >= least)
			builder->pending.items[kept++] = *child;
	}
	if (kept > 1)
		qsort_r(builder->pending.items, kept, sizeof(struct pending_child), compare_children, builder);
	calls->nodes.items[parent].first_child = (uint32_t)calls->nodes.count;
	calls->nodes.items[parent].child_count = (uint32_t)kept;
	for (size_t i = 0; i < kept; i++) {
		vector_push(&calls->nodes, builder->pending.items[i].node);
		vector_push(&builder->lists, builder->pending.items[i].paths);
	}
	builder->pending.count = 0;
}

static void expand_node(struct tree_builder *builder, uint32_t index)
{
	struct calls *const calls = builder->calls;
	const uint32_t depth = calls->nodes.items[index].depth;

	for (uint32_t at = builder->lists.items[index], following; at != NO_PATH; at = following) {
		const struct path *const path = &calls->paths.items[at];

		following = builder->next[at];
		if (depth == length_of(builder, path))
			continue;

		struct pending_child *const child = find_child(builder, index, step_of(builder, path, depth), false);
		child->node.total += path->count;
		child->node.self += depth + 1 == (builder->is_upwards ? 1 : path->length) ? path->count : 0;
		builder->next[at] = child->paths;
		child->paths = at;
	}
	commit_children(builder, index,
	                calls->nodes.items->total / MIN_NODE_DIVISOR / (builder->request->is_detailed ? 10 : 1));
}

static bool is_in_focus(const struct tree_builder *builder, const struct path *path)
{
	const struct calls_request *const request = builder->request;
	uint64_t id = 0;

	if (request->shape != CALLS_FLAME || !request->focus_depth)
		return true;
	for (uint32_t depth = 0; depth < MIN(request->focus_depth, path->length); depth++)
		id = child_id(builder->calls, id, step_of(builder, path, depth));
	return id == request->focus;
}

static void build_tree(struct tree_builder *builder)
{
	struct calls *const calls = builder->calls;

	for (uint32_t at = 0; at < calls->paths.count; at++) {
		if (!is_in_focus(builder, &calls->paths.items[at]))
			continue;
		calls->nodes.items->total += calls->paths.items[at].count;
		builder->next[at] = builder->lists.items[0];
		builder->lists.items[0] = at;
	}
	for (uint32_t index = 0; index < calls->nodes.count && calls->nodes.count < MAX_NODES; index++)
		expand_node(builder, index);
}

/* Counts path `at` towards a caller or callee of the centre, once however often the call recurs in it. */
static void count_neighbour(struct tree_builder *builder, uint32_t at, uint32_t callee, bool is_caller)
{
	struct pending_child *const child = find_child(builder, 1, callee, is_caller);

	child->node.total += child->last_path == at ? 0 : builder->calls->paths.items[at].count;
	child->last_path = at;
}

static void count_neighbours(struct tree_builder *builder, uint32_t callee)
{
	struct calls *const calls = builder->calls;

	for (uint32_t at = 0; at < calls->paths.count; at++) {
		const struct path *const path = &calls->paths.items[at];
		const uint32_t *const steps = calls->steps.items + path->start;
		bool is_on_path = false;

		calls->nodes.items->total += path->count;
		for (uint32_t depth = 0; depth < path->length; depth++) {
			if (steps[depth] != callee)
				continue;
			is_on_path = true;
			if (depth > 1)
				count_neighbour(builder, at, steps[depth - 1], true);
			if (depth + 1 < path->length)
				count_neighbour(builder, at, steps[depth + 1], false);
		}
		calls->nodes.items[1].total += is_on_path ? path->count : 0;
		calls->nodes.items[1].self += steps[path->length - 1] == callee ? path->count : 0;
	}
	commit_children(builder, 1, 0);
}

/* Returns the index of the callee, or the number of callees if there is none with this id. */
static uint32_t find_callee(const struct calls *calls, struct function_id id)
{
	uint32_t callee = 0;

	while (callee < calls->callees.count && memcmp(&calls->callees.items[callee].id, &id, sizeof(id)) != 0)
		callee++;
	return callee;
}

static void build_around(struct tree_builder *builder)
{
	const struct calls_request *const request = builder->request;
	struct calls *const calls = builder->calls;
	uint32_t callee = find_callee(calls, (struct function_id){ request->function.dso, request->inlined });

	if (!request->inlined || callee == calls->callees.count)
		callee = find_callee(calls, request->function);
	if (callee == calls->callees.count)
		return;
	find_child(builder, 0, callee, false);
	commit_children(builder, 0, 0);
	count_neighbours(builder, callee);
}

void tree_build(struct calls *calls, const struct calls_request *request)
{
	struct tree_builder builder = {
		.calls = calls,
		.request = request,
		.is_upwards = request->shape == CALLS_UP || request->shape == CALLS_WITH_ROWS,
		.next = ecalloc(calls->paths.count + 1, sizeof(uint32_t)),
		.pending_by_callee = ecalloc(2 * calls->callees.count + 1, sizeof(uint32_t)),
	};

	vector_push(&calls->nodes, (struct call_node){ 0 });
	vector_push(&builder.lists, NO_PATH);
	if (request->shape == CALLS_AROUND)
		build_around(&builder);
	else
		build_tree(&builder);
	vector_deinit(&calls->steps);
	vector_deinit(&calls->paths);
	vector_deinit(&builder.lists);
	vector_deinit(&builder.pending);
	free(builder.next);
	free(builder.pending_by_callee);
}
