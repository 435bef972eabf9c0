/* Finds the frames of a user stack: in a copy of it, or from the return addresses that the kernel has collected. */
#pragma once

#include "symbols/dso/address_space.h"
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

/* The state of unwinding one stack. */
struct walk {
	struct frames *frames;

	/*
	 * Sets `code` to a range of code that contains the address, with a canonical DSO. To unwind a copy, that DSO
	 * needs its call frame information. Any result but STACK_COMPLETE ends the walk.
	 */
	enum stack_end (*find_code)(void *context, uint64_t address, struct mapping *code);
	void *context;
	bool stops_at_program; /* at the first frame outside the C runtime */

	uint32_t *numbers;        /* the frame numbers, innermost first; with room for MAX_STACK_DEPTH */
	uint64_t *stack_pointers; /* one for each of `numbers`, set where a copy is unwound; may be NULL */
	uint32_t depth;
	struct mapping code;       /* contains the last frame */
	struct code_traits traits; /* of the DSO of `code` */
};

/*
 * These append frames to the walk, from a copy of the stack or from a callchain. `is_cut` says that the copy or chain
 * is truncated. STACK_DROPPED means that a worker has yet to read some code, so that another try will get further.
 */
enum stack_end unwind_copy(struct walk *walk, const struct registers *registers, const uint8_t *bytes, size_t size,
                           bool is_cut);
enum stack_end unwind_chain(struct walk *walk, const uint64_t *addresses, size_t count, bool is_cut);
