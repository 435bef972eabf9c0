/*
 * Merges an interpreter's frames into a native stack. The interpreter's own native frames go, and each run of the
 * language's frames takes the place of the native frame that ran it.
 */
#pragma once

#include "src/profile/resolve/interpreted.h"

struct mixed_stack {
	uint32_t *numbers;              /* innermost first, with room for MAX_STACK_DEPTH */
	const uint64_t *stack_pointers; /* of the native frames; 0 where unknown */
	uint32_t depth;
	enum stack_end end;
	uint32_t innermost; /* set by the merge: the index of the innermost frame of the language */
};

/*
 * Rewrites the native stack, and leaves out its first `skipped` frames. `interpreted` must have frames. Returns false
 * if the sample must wait for a worker.
 */
MUST_CHECK bool mixed_stack_merge(const struct resolve_context *context, const struct interpreted_stack *interpreted,
                                  uint32_t skipped, struct mixed_stack *stack);

/* Whether a native frame belongs to the interpreter itself. */
bool mixed_stack_is_own(const struct interpreted_stack *interpreted, struct frame *frame);
