/* A walk collects the frames of one stack. */
#pragma once

#include "symbols/dso/address_space.h"
#include "symbols/dwarf/stack_copy.h"
#include "symbols/unwind/frames.h"

enum {
	MAX_STACK_DEPTH = 1024
};

/* Why a stack ends where it does. */
enum stack_end {
	STACK_COMPLETE,
	STACK_TOO_DEEP,
	STACK_NOT_COPIED, /* the stack goes on in memory that the kernel could not copy */
	STACK_NO_RULES,   /* nothing tells for sure where some function's frame ends */
	STACK_UNMAPPED,   /* a return address leads to no code that is known */
	STACK_DROPPED,    /* there was no room or time to unwind it */
	STACK_FOLDED,     /* its outer frames were given up to save memory */
	STACK_ABSENT,     /* stacks were not being taken */
	STACK_SKID,       /* the stack was taken after the sample's function had returned */
	STACK_UNREAD,     /* an interpreter's frames could not be read */
	STACK_END_COUNT
};

/* What each step needs to know of a DSO. It is looked up only when the walk enters another mapping. */
struct code_traits {
	const struct cfi *cfi;
	bool is_generated, is_c_runtime;
};

/* The user callchain that the kernel has found by frame pointers: the pc, and then return addresses. */
struct fp_chain {
	const uint64_t *addresses;
	uint32_t count;
	bool is_cut;
};

/* The goroutine of a thread that was sampled on its own stack or its signal stack. A zeroed struct stands for none. */
struct goroutine {
	uint64_t g;         /* the address of the runtime's struct */
	uint64_t stack_end; /* the high end of its stack */
	uint64_t sp, pc;    /* as it has saved them; `sp` is 0 if it has not, as for a signal */
	uint64_t system_sp; /* where the thread starts on its own stack when it leaves a goroutine's */
	struct stack_copy copy;
	bool is_cut;
};

/* The state of unwinding one stack. */
struct walk {
	struct frames *frames;

	/*
	 * Sets `code` to a range of code that contains the address, with a canonical DSO. To unwind a copy, that DSO
	 * needs its call frame information. Any result but STACK_COMPLETE ends the walk.
	 */
	enum stack_end (*find_code)(void *context, uint64_t address, struct mapping *code);

	/*
	 * If not NULL, this is offered each frame of a copy first. If the code is a runtime's, it appends that
	 * runtime's frames and returns true. It then either sets `end`, and the pc to 0, or leaves the registers at the
	 * next native frame.
	 */
	bool (*step_runtime)(void *context, struct registers *registers, bool is_interrupted,
	                     const struct stack_copy *copy, enum stack_end *end);
	void *context;
	bool stops_at_program;      /* at the first frame outside the C runtime */
	struct fp_chain chain;      /* may be empty; it takes the unwinding of a copy to Go's other stacks */
	struct goroutine goroutine; /* does so too, and is preferred */

	uint32_t *numbers;        /* the frame numbers, innermost first; with room for MAX_STACK_DEPTH */
	uint64_t *stack_pointers; /* one for each of `numbers`, or 0 where no copy has given it; may be NULL */
	uint32_t depth;
	struct mapping code;       /* contains the last frame */
	struct code_traits traits; /* of the DSO of `code` */
	uint64_t go_code;          /* an address in the Go code that a copy was last unwound from, or 0 */
};

/* The walk must have room for the frame. */
static inline void walk_append(struct walk *walk, struct dso *dso, uint64_t offset)
{
	if (walk->stack_pointers)
		walk->stack_pointers[walk->depth] = 0;
	walk->numbers[walk->depth++] = frames_intern(walk->frames, dso, offset);
}

/* Appends the frame of an address. Returns STACK_COMPLETE, or else why it cannot. */
static inline enum stack_end walk_add_frame(struct walk *walk, uint64_t address)
{
	if (walk->depth == MAX_STACK_DEPTH)
		return STACK_TOO_DEEP;
	if (address - walk->code.start >= walk->code.end - walk->code.start) {
		const enum stack_end end = walk->find_code(walk->context, address, &walk->code);

		if (end != STACK_COMPLETE)
			return end;
		walk->traits = (struct code_traits){ dso_cfi(walk->code.dso), dso_is_generated(walk->code.dso),
			                             dso_is_c_runtime(walk->code.dso) };
	}
	walk_append(walk, walk->code.dso, address - walk->code.bias);
	return STACK_COMPLETE;
}

/* The pointer is valid until a frame is added. */
static inline struct frame *walk_last_frame(const struct walk *walk)
{
	return &walk->frames->all.items[walk->numbers[walk->depth - 1]];
}
