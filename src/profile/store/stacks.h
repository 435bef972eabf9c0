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
	uint16_t below;    /* so many of its frames are called by the cell's place, as those of a wait are */
	uint8_t end;       /* enum stack_end */
	bool in_use;       /* set by whoever refers to it before stacks_sweep */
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

/* Frees those not marked in_use and their frames, and clears the marks. Call it before dso_cache_sweep. */
void stacks_sweep(struct stacks *stacks);

/* With its share of the map and the allocator's header. */
size_t stack_bytes(const struct stack *stack);
size_t stacks_bytes(const struct stacks *stacks);
