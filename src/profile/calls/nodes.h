/* Adds nodes to the call tree of a snapshot. */
#pragma once

#include "src/profile/query/calls.h"

static inline uint64_t nodes_child_id(uint64_t parent, struct function_id callee)
{
	return hash_bytes(parent, &callee, sizeof(callee));
}

/* Returns a child of the node `parent` that has no counts yet. `callee` is an index into calls->callees. */
struct call_node nodes_make_child(const struct calls *calls, uint32_t parent, uint32_t callee, bool is_caller);

/*
 * Makes the nodes from `first` on the children of `parent`, and sorts them: callers first, and then by total or by
 * name.
 */
void nodes_adopt(struct calls *calls, uint32_t parent, size_t first, bool by_name);
