/* The frames of one raw stack, between unwinding it with symbols/unwind/ and interning it. */
#pragma once

#include "src/profile/resolve/interpreted.h"
#include "src/profile/resolve/runtime_frames.h"

/* How far the mere top of a stack is unwound. A stack that is to be stored is always unwound to its end. */
enum unwind_extent {
	UNWIND_AS_STORED,       /* to the first frame of the program or, in a runtime, of its language */
	UNWIND_ALL_OF_RUNTIMES, /* in a runtime with an unwinder, as far as the copy goes */
	UNWIND_ALL
};

struct unwound {
	struct resolve_context context;
	struct walk walk;
	uint32_t kernel_depth;
	enum stack_end end;
	bool is_pending;     /* a worker has yet to read something that the stack needs */
	struct dso *suspect; /* the first DSO in the stack that may hold an interpreter, or NULL */
	struct interpreted_stack interpreted;
	struct runtime_frames runtime;
	uint32_t numbers[MAX_STACK_DEPTH];
	uint64_t stack_pointers[MAX_STACK_DEPTH];
};

/* Unwinds the entry's raw stack. Returns false if the sample must wait for a worker. */
MUST_CHECK bool unwound_init(struct unwound *unwound, const struct resolve_context *context, enum unwind_extent extent);

static inline struct frame *unwound_frame(const struct unwound *unwound, uint32_t depth)
{
	return &unwound->walk.frames->all.items[unwound->numbers[depth]];
}

/*
 * Merges in the interpreter's frames, and leaves out the first `skipped` native ones. Sets `innermost` to the depth of
 * the first of the interpreter's. Returns false if the sample must wait for a worker.
 */
MUST_CHECK bool unwound_merge_interpreted(struct unwound *unwound, uint32_t skipped, uint32_t *innermost);

/* Moves the frame at this depth out of the stack and into the key, and returns the rest of the stack. */
struct stack *unwound_split(struct unwound *unwound, uint32_t own, struct cell_key *key);
