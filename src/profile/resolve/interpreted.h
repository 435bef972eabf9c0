/* Finds the frames that an interpreter was running at a sample, and the row of a sample in an interpreter. */
#pragma once

#include "src/profile/resolve/address.h"
#include "src/runtimes/runtimes.h"

/* The frames of one sample. If they could not be read, there are none and `end` is not FRAMES_COMPLETE. */
struct interpreted_stack {
	const struct interpreter *interpreter; /* NULL if the sample is of no interpreter that ptop reads */
	struct cursor frames;                  /* struct runtime_frame */
	enum frames_end end;
	uint64_t lock;
};

/* Whether the sample is in the code of a function of the language, known or not. */
static inline bool interpreted_has_frames(const struct interpreted_stack *stack)
{
	return stack->interpreter && (stack->frames.left || stack->end != FRAMES_COMPLETE);
}

/* Whether a canonical DSO may hold a runtime that ptop reads. */
bool interpreted_suspects(const struct resolve_context *context, struct dso *dso);

/*
 * `suspect` is a DSO of the sample for which interpreted_suspects is true, or NULL. This function and the next two
 * return false if the sample must wait for a worker.
 */
MUST_CHECK bool interpreted_find(const struct resolve_context *context, struct dso *suspect,
                                 struct interpreted_stack *stack);

/* Sets the key's code to the innermost function of the stack, which must have frames. */
MUST_CHECK bool interpreted_take_innermost(const struct resolve_context *context, const struct interpreted_stack *stack,
                                           struct cell_key *key);

/* For a sample without a stack: does so if the key's code is that of an interpreter which was running a function. */
MUST_CHECK bool interpreted_resolve(const struct resolve_context *context, struct cell_key *key);

/* Whether the sample is of a thread that blocks on the interpreter's global lock. */
bool interpreted_waits_for_lock(const struct interpreted_stack *stack, const struct raw_stack *raw_stack);
