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
	STACK_NOT_COPIED, /* it goes on in memory that the kernel could not copy */
	STACK_NO_RULES,   /* nothing tells for sure where some function's frame ends */
	STACK_UNMAPPED,   /* a return address leads to no code that is known */
	STACK_DROPPED,    /* there was no room or time for it */
	STACK_FOLDED,     /* its outer frames were given up to save memory */
	STACK_ABSENT,     /* stacks were not being taken */
	STACK_SKID,       /* it was taken after the sample's function had returned */
	STACK_END_COUNT
};

/* What each step needs to know of a DSO. It is looked up only when the walk enters another mapping. */
struct code_traits {
	const struct cfi *cfi;
	bool is_generated, is_c_runtime;
};

/* One stack in the making. */
struct walk {
	struct frames *frames;

	/*
	 * Gives a stretch of code that holds the address, whose DSO is an original. To unwind a copy, that DSO
	 * needs its call frame information. Anything but STACK_COMPLETE ends the walk.
	 */
	enum stack_end (*find_code)(void *context, uint64_t address, struct mapping *code);
	void *context;
	bool stops_at_program; /* at the first frame outside the C runtime */

	uint32_t *numbers; /* of its frames, innermost first; with room for MAX_STACK_DEPTH */
	uint32_t depth;
	struct mapping code;       /* of the last one */
	struct code_traits traits; /* of that */
};

/*
 * Both add to the frames that the walk has. `is_cut` says that there was more than was taken. STACK_DROPPED means that
 * a worker has yet to read some code, so that another try will get further.
 */
enum stack_end unwind_copy(struct walk *walk, const struct registers *registers, const uint8_t *bytes, size_t size,
                           bool is_cut);
enum stack_end unwind_chain(struct walk *walk, const uint64_t *addresses, size_t count, bool is_cut);
