/*
 * A node holds a list of the paths that run through it, and deals them out to its children. Only nodes that are large
 * enough to be seen are opened, so a million different stacks cost no more than reading them once.
 */
#include "src/profile/calls/tree.h"

#define NO_PATH UINT32_MAX

enum {
	SMALLEST_PART = 2000,
	MAX_NODES = 200000
};

/* A child in the making. */
struct bud {
	struct call_node node;
	uint32_t paths;     /* the first of its list */
	uint32_t last_path; /* that was counted for it */
};

struct builder {
	struct calls *calls;
	const struct calls_request *request;
	bool is_upwards;
	uint32_t *next;           /* by path: the next of its list */
	VECTOR(uint32_t) lists;   /* by node */
	VECTOR(struct bud) buds;  /* of the node at hand */
	uint32_t *buds_by_callee; /* places plus one; twice, for callees and for callers */
};

static uint64_t id_below(const struct calls *calls, uint64_t parent, uint32_t callee)
{
	return hash_bytes(parent, &calls->callees.items[callee].id, sizeof(struct function_id));
}

/* Upwards a path starts at its samples' place, and ends before the thread's name. */
static uint32_t length_of(const struct builder *builder, const struct path *path)
{
	return builder->is_upwards ? path->own_length - 1 : path->length;
}

static uint32_t step_of(const struct builder *builder, const struct path *path, uint32_t depth)
{
	return builder->calls->steps.items[path->start + (builder->is_upwards ? path->own_length - 1 - depth : depth)];
}

static struct bud *bud_for(struct builder *builder, uint32_t parent, uint32_t callee, bool is_caller)
{
	const struct call_node *const above = &builder->calls->nodes.items[parent];
	uint32_t *const position = &builder->buds_by_callee[2 * callee + is_caller];

	if (!*position) {
		const struct call_node node = { .id = id_below(builder->calls, above->id + is_caller, callee),
			                        .match = hash_bytes(above->match + is_caller,
			                                            &builder->calls->callees.items[callee].match,
			                                            sizeof(struct function_id)),
			                        .callee = callee,
			                        .parent = parent,
			                        .depth = above->depth + 1,
			                        .is_caller = is_caller };

		vector_push(&builder->buds, (struct bud){ node, NO_PATH, NO_PATH });
		*position = (uint32_t)builder->buds.count;
	}
	return &builder->buds.items[*position - 1];
}

/* Callers first. A flame graph goes by name, so that nothing changes places from one frame to the next. */
static int compare_buds(const void *left, const void *right, void *context)
{
	const struct builder *const builder = context;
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

/* Makes children of the buds that have at least this much. */
static void adopt(struct builder *builder, uint32_t parent, uint64_t least)
{
	struct calls *const calls = builder->calls;
	size_t kept = 0;

	vector_for_each(bud, &builder->buds) {
		builder->buds_by_callee[2 * bud->node.callee + bud->node.is_caller] = 0;
		if (bud->node.total >= least)
			builder->buds.items[kept++] = *bud;
	}
	if (kept > 1)
		qsort_r(builder->buds.items, kept, sizeof(struct bud), compare_buds, builder);
	calls->nodes.items[parent].first_child = (uint32_t)calls->nodes.count;
	calls->nodes.items[parent].child_count = (uint32_t)kept;
	for (size_t i = 0; i < kept; i++) {
		vector_push(&calls->nodes, builder->buds.items[i].node);
		vector_push(&builder->lists, builder->buds.items[i].paths);
	}
	builder->buds.count = 0;
}

static void open_node(struct builder *builder, uint32_t place)
{
	struct calls *const calls = builder->calls;
	const uint32_t depth = calls->nodes.items[place].depth;

	for (uint32_t at = builder->lists.items[place], following; at != NO_PATH; at = following) {
		const struct path *const path = &calls->paths.items[at];

		following = builder->next[at];
		if (depth == length_of(builder, path))
			continue;

		struct bud *const bud = bud_for(builder, place, step_of(builder, path, depth), false);
		bud->node.total += path->count;
		bud->node.self += depth + 1 == (builder->is_upwards ? 1 : path->length) ? path->count : 0;
		builder->next[at] = bud->paths;
		bud->paths = at;
	}
	adopt(builder, place, calls->nodes.items->total / SMALLEST_PART / (builder->request->is_detailed ? 10 : 1));
}

static bool is_in_focus(const struct builder *builder, const struct path *path)
{
	const struct calls_request *const request = builder->request;
	uint64_t id = 0;

	if (request->shape != CALLS_FLAME || !request->focus_depth)
		return true;
	for (uint32_t depth = 0; depth < MIN(request->focus_depth, path->length); depth++)
		id = id_below(builder->calls, id, step_of(builder, path, depth));
	return id == request->focus;
}

static void grow_tree(struct builder *builder)
{
	struct calls *const calls = builder->calls;

	for (uint32_t at = 0; at < calls->paths.count; at++) {
		if (!is_in_focus(builder, &calls->paths.items[at]))
			continue;
		calls->nodes.items->total += calls->paths.items[at].count;
		builder->next[at] = builder->lists.items[0];
		builder->lists.items[0] = at;
	}
	for (uint32_t place = 0; place < calls->nodes.count && calls->nodes.count < MAX_NODES; place++)
		open_node(builder, place);
}

/* Recursion counts once. */
static void count_neighbour(struct builder *builder, uint32_t at, uint32_t callee, bool is_caller)
{
	struct bud *const bud = bud_for(builder, 1, callee, is_caller);

	bud->node.total += bud->last_path == at ? 0 : builder->calls->paths.items[at].count;
	bud->last_path = at;
}

static void count_neighbours(struct builder *builder, uint32_t callee)
{
	struct calls *const calls = builder->calls;

	for (uint32_t at = 0; at < calls->paths.count; at++) {
		const struct path *const path = &calls->paths.items[at];
		const uint32_t *const steps = calls->steps.items + path->start;
		bool is_on_it = false;

		calls->nodes.items->total += path->count;
		for (uint32_t depth = 0; depth < path->length; depth++) {
			if (steps[depth] != callee)
				continue;
			is_on_it = true;
			if (depth > 1)
				count_neighbour(builder, at, steps[depth - 1], true);
			if (depth + 1 < path->length)
				count_neighbour(builder, at, steps[depth + 1], false);
		}
		calls->nodes.items[1].total += is_on_it ? path->count : 0;
		calls->nodes.items[1].self += steps[path->length - 1] == callee ? path->count : 0;
	}
	adopt(builder, 1, 0);
}

static void grow_around(struct builder *builder)
{
	struct calls *const calls = builder->calls;

	for (uint32_t callee = 0; callee < calls->callees.count; callee++) {
		if (memcmp(&calls->callees.items[callee].id, &builder->request->function, sizeof(struct function_id)) !=
		    0)
			continue;
		bud_for(builder, 0, callee, false);
		adopt(builder, 0, 0);
		count_neighbours(builder, callee);
	}
}

void tree_build(struct calls *calls, const struct calls_request *request)
{
	struct builder builder = {
		.calls = calls,
		.request = request,
		.is_upwards = request->shape == CALLS_UP || request->shape == CALLS_OF_ROWS,
		.next = ecalloc(calls->paths.count + 1, sizeof(uint32_t)),
		.buds_by_callee = ecalloc(2 * calls->callees.count + 1, sizeof(uint32_t)),
	};

	vector_push(&calls->nodes, (struct call_node){ 0 });
	vector_push(&builder.lists, NO_PATH);
	if (request->shape == CALLS_AROUND)
		grow_around(&builder);
	else
		grow_tree(&builder);
	vector_deinit(&calls->steps);
	vector_deinit(&calls->paths);
	vector_deinit(&builder.lists);
	vector_deinit(&builder.buds);
	free(builder.next);
	free(builder.buds_by_callee);
}
