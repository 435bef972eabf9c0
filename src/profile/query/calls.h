/*
 * The call graph in a snapshot: either a list of named stacks (paths), or a tree of nodes built from them.
 * src/profile/calls/ fills it in.
 */
#pragma once

#include "src/base/hash.h"
#include "symbols/dso/kind.h"
#include "symbols/sym_location.h"

/* How a value differs from the baseline's. `before` and `change` are NAN if either profile lacks the value. */
struct delta {
	double before, change;
	bool is_noise; /* the change is within the sampling error */
};

/* Returns the size of the change relative to the larger of the old and the new value, from 0 to 1. */
static inline double delta_strength(const struct delta *delta)
{
	const double larger = delta->before + MAX(delta->change, 0);

	return larger > 0 ? MAX(delta->change, -delta->change) / larger : 0;
}

/* One frame of a path: a function, or a pseudo-frame such as the thread's name or [incomplete]. */
struct callee {
	struct function_id id;
	struct function_id baseline_id; /* the id by name, which the same function has in the baseline */
	struct function_id
		outer_id; /* the function that it is inlined into, else its own id; zero for a pseudo-frame */
	const char *symbol, *dso;
	enum code_kind code;
	bool unnamed, is_inlined, has_code;
	bool matches; /* the query has a filter, and the symbol or the DSO matches it */
};

/* Returns the symbol in the id of an inlined function. */
static inline uint64_t calls_inlined_id(const char *name)
{
	return hash_string(1, name);
}

/* A stack as a sequence of callees, outermost first. The first is the thread's name. */
struct path {
	uint32_t start, length; /* a range of calls.steps */
	uint64_t count;
	/* Set in place of `count` on a path from the baseline, and scaled to the length of the query's window. */
	uint64_t before;
};

struct call_node {
	uint64_t id;          /* a hash of the callees from the root, so it is stable across snapshots */
	uint64_t baseline_id; /* the id that the same node has in the baseline */
	struct delta delta;   /* of the node's cost, if calls.has_deltas */
	uint64_t total, self;
	uint32_t callee; /* an index into calls.callees; unused in the root */
	uint32_t parent, first_child, child_count;
	uint32_t depth;
	bool is_caller; /* with CALLS_AROUND, the node is a caller of its parent and not a callee */
};

struct calls {
	VECTOR(struct callee) callees;
	uint64_t whole; /* the count of the sort event in the zoom, which is 100% */
	bool has_deltas;

	/* The paths, kept only for CALLS_PATHS. Each step is an index into `callees`. */
	VECTOR(uint32_t) steps;
	VECTOR(struct path) paths;

	/*
	 * The tree, for every other shape. The root comes first, and the children of a node are adjacent. Nodes with
	 * less than 1/2000 of the root's total are left out. With CALLS_AROUND the root's only child is the requested
	 * function, if any stack has it.
	 */
	VECTOR(struct call_node) nodes;
};

static inline void calls_deinit(struct calls *calls)
{
	vector_deinit(&calls->callees);
	vector_deinit(&calls->steps);
	vector_deinit(&calls->paths);
	vector_deinit(&calls->nodes);
}

static inline const struct callee *calls_callee(const struct calls *calls, const struct call_node *node)
{
	return &calls->callees.items[node->callee];
}

#define call_node_for_each_child(child, calls, node)                                                                   \
	for (const struct call_node *child = (calls)->nodes.items + (node)->first_child;                               \
	     child < (calls)->nodes.items + (node)->first_child + (node)->child_count; child++)
