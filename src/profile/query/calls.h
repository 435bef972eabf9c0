/* Who calls whom, as a snapshot has it. */
#pragma once

#include "symbols/dso/kind.h"
#include "symbols/sym_location.h"

/* How a figure differs from the baseline's. Both numbers are NAN if one side has none. */
struct delta {
	double before, change;
	bool is_noise; /* sampling alone could have made it */
};

/* How much of the larger of the two the change is, from 0 to 1. */
static inline double delta_strength(const struct delta *delta)
{
	const double larger = delta->before + MAX(delta->change, 0);

	return larger > 0 ? MAX(delta->change, -delta->change) / larger : 0;
}

/* A function, or a label that stands in a stack as one does: a thread's name, or the mark of an incomplete stack. */
struct callee {
	struct function_id id;
	struct function_id match; /* its id in the baseline */
	struct function_id home;  /* whose code it is: another's if it is inlined; zero for a label */
	const char *symbol, *dso;
	enum code_kind code;
	bool unnamed, is_inlined;
	bool matches; /* the filter, if there is one */
};

/* A stack by its functions, outermost first, after the thread's name. */
struct path {
	uint32_t start, length; /* among the steps */
	uint32_t own_length;    /* up to the place of its samples; only a wait goes on beyond that */
	uint64_t count;
	uint64_t before; /* a path of the baseline has this in place of a count, for as long a time as ours covers */
};

struct call_node {
	uint64_t id;        /* the same for the same way from the root, in every snapshot */
	uint64_t match;     /* its id in the baseline */
	struct delta delta; /* of its cost */
	uint64_t total, self;
	uint32_t callee; /* its place among the callees; the root has none */
	uint32_t parent, first_child, child_count;
	uint32_t depth;
	bool is_caller; /* with CALLS_AROUND: it calls its parent */
};

struct calls {
	VECTOR(struct callee) callees;
	uint64_t whole; /* that shares are of */
	bool has_deltas;

	/* For CALLS_PATHS. */
	VECTOR(uint32_t) steps;
	VECTOR(struct path) paths;

	/*
	 * For all others: the root first, and each node's children together. Those with less than a two-thousandth of
	 * the root are left out. With CALLS_AROUND the root's one child is the function, if it is on any stack.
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
