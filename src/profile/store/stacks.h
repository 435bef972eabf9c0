/*
 * Call stacks, each kept once. A stack leaves out the place of its cell, so all samples in one call of a function share
 * one. Stacks never change, and live for as long as a cell refers to them.
 */
#pragma once

#include "symbols/unwind/unwind.h"

struct stack {
	uint64_t hash;
	uint64_t samples; /* room for whoever needs to know how rare it is */
	uint16_t common;  /* and how many of its outer frames are not */
	uint16_t depth;
	uint16_t below; /* so many of its frames are called by the cell's place, as those of a wait are */
	uint8_t end;    /* enum stack_end */
	bool is_marked;
	uint32_t frames[]; /* innermost first */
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

/* Whether its outer frames are all there, though inner ones may be folded. The stack may be NULL. */
bool stack_has_root(const struct stacks *stacks, const struct stack *stack);

/* Keeps a stack and its frames through the next sweep. */
void stacks_mark(struct stacks *stacks, struct stack *stack);

/* Frees the stacks and the frames that are not marked, and clears the marks. */
void stacks_sweep(struct stacks *stacks);

/* With its share of the map and the allocator's header. */
size_t stack_bytes(const struct stack *stack);
size_t stacks_bytes(const struct stacks *stacks);
