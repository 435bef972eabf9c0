/*
 * Interns call stacks. A stack leaves out the sampled address, which is in the cell, so all samples within one call of
 * a function share a stack. A stack's frames never change, and it lives for as long as a cell refers to it.
 */
#pragma once

#include "symbols/unwind/unwind.h"

struct stack {
	uint64_t hash;
	uint64_t samples;      /* scratch space for src/profile/reclaim/fold_stacks.c: the stack's samples */
	uint16_t common_depth; /* likewise: how many outer frames are too common to be folded */
	uint16_t depth;
	uint16_t callee_depth; /* how many inner frames are callees of the cell's function, as in a wait */
	uint8_t end;           /* enum stack_end */
	bool is_marked;
	uint32_t frames[]; /* indexes into stacks.frames, innermost first */
};

struct stacks {
	struct frames frames;
	struct map by_hash;
	size_t bytes;
};

static inline enum stack_end stack_end_of(const struct stack *stack)
{
	return stack ? (enum stack_end)stack->end : STACK_ABSENT;
}

void stacks_init(struct stacks *stacks);
void stacks_deinit(struct stacks *stacks);

struct stack *stacks_intern(struct stacks *stacks, const uint32_t *frames, uint32_t depth, uint32_t below,
                            enum stack_end end);

static inline const struct frame *stack_frame(const struct stacks *stacks, const struct stack *stack, uint32_t depth)
{
	return &stacks->frames.all.items[stack->frames[depth]];
}

/* Returns whether the stack reaches the outermost frame, even if inner frames are folded. `stack` may be NULL. */
bool stack_has_root(const struct stacks *stacks, const struct stack *stack);

/* Keeps a stack and its frames through the next sweep. */
void stacks_mark(struct stacks *stacks, struct stack *stack);

/* Frees the stacks and the frames that are not marked, and clears the marks. */
void stacks_sweep(struct stacks *stacks);

/* Estimates the memory of one stack, including its share of the map and the allocator's header. */
size_t stack_bytes(const struct stack *stack);
size_t stacks_bytes(const struct stacks *stacks);
