#include "src/profile/calls/neighbours.h"

#include "src/profile/calls/nodes.h"

enum {
	ROOT,
	CENTRE
};

/* What is known of a function as a caller of the centre, or as its callee. */
struct neighbour {
	uint32_t node; /* 0 until it is met */
	const struct path *last_path;
};

/* Counts a path towards a neighbour, once however often the call recurs in it. */
static void count_neighbour(struct calls *calls, struct neighbour *neighbours, const struct path *path, uint32_t callee,
                            bool is_caller)
{
	struct neighbour *const neighbour = &neighbours[2 * callee + is_caller];

	if (!neighbour->node) {
		const struct call_node node = nodes_make_child(calls, CENTRE, callee, is_caller);

		neighbour->node = (uint32_t)calls->nodes.count;
		vector_push(&calls->nodes, node);
	}
	calls->nodes.items[neighbour->node].total += neighbour->last_path == path ? 0 : path->count;
	neighbour->last_path = path;
}

static void count_neighbours(struct calls *calls, uint32_t callee)
{
	AUTO_FREE struct neighbour *neighbours = ecalloc(2 * calls->callees.count, sizeof(*neighbours));

	vector_for_each(path, &calls->paths) {
		const uint32_t *const steps = calls->steps.items + path->start;
		bool is_on_path = false;

		calls->nodes.items[ROOT].total += path->count;
		for (uint32_t depth = 0; depth < path->length; depth++) {
			if (steps[depth] != callee)
				continue;
			is_on_path = true;
			if (depth > 1)
				count_neighbour(calls, neighbours, path, steps[depth - 1], true);
			if (depth + 1 < path->length)
				count_neighbour(calls, neighbours, path, steps[depth + 1], false);
		}
		calls->nodes.items[CENTRE].total += is_on_path ? path->count : 0;
		calls->nodes.items[CENTRE].self += steps[path->length - 1] == callee ? path->count : 0;
	}
	nodes_adopt(calls, CENTRE, CENTRE + 1, false);
}

/* Returns the index of the callee, or the number of callees if there is none with this id. */
static uint32_t find_callee(const struct calls *calls, struct function_id id)
{
	uint32_t callee = 0;

	while (callee < calls->callees.count && memcmp(&calls->callees.items[callee].id, &id, sizeof(id)) != 0)
		callee++;
	return callee;
}

void neighbours_find(struct calls *calls, const struct calls_request *request)
{
	uint32_t callee = find_callee(calls, (struct function_id){ request->function.dso, request->inlined });

	if (!request->inlined || callee == calls->callees.count)
		callee = find_callee(calls, request->function);
	vector_push(&calls->nodes, (struct call_node){ 0 });
	if (callee < calls->callees.count) {
		const struct call_node centre = nodes_make_child(calls, ROOT, callee, false);

		vector_push(&calls->nodes, centre);
		nodes_adopt(calls, ROOT, CENTRE, false);
		count_neighbours(calls, callee);
	}
	vector_deinit(&calls->steps);
	vector_deinit(&calls->paths);
}
