/*
 * A listing is one function's instructions and source lines. A worker builds it, the collector names the targets of its
 * calls, and after that it never changes.
 */
#pragma once

#include "src/base/intern.h"
#include "symbols/sym_location.h"

#define MAX_LISTED_BYTES MIB /* of one function's code */

enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL
};

enum flow {
	FLOW_NEXT,
	FLOW_JUMP,
	FLOW_BRANCH, /* a conditional jump */
	FLOW_CALL
};

struct instruction {
	uint64_t address;
	uint64_t target; /* of a jump or a call; 0 if it is not known */
	uint64_t slot;   /* the address of the GOT slot that the jump or call goes through, or 0 */
	const char *text;
	const char *target_name;   /* NULL unless the target lies outside the function */
	struct function_id callee; /* zero if there is none to follow */
	enum flow flow;
	int32_t line; /* an index into the listing's `lines`, or -1 */
};

/* Source lines come in blocks: one for the function itself, and one for each inlined function and file. */
struct source_line {
	const char *file;
	const char *inlined; /* NULL for the function itself */
	const char *text;    /* NULL if the source was not found */
	uint32_t number;
	bool has_code, starts_block;
};

struct listing {
	uint64_t address, size;
	bool is_interpreted; /* it has consecutive lines and no instructions; `address` and `size` are offsets */
	VECTOR(struct instruction) instructions;
	VECTOR(struct source_line) lines;
	string_vector remarks; /* what is missing or may be wrong, with the remedy */
	struct strings strings;
};

static inline void listing_deinit(struct listing *listing)
{
	vector_deinit(&listing->instructions);
	vector_deinit(&listing->lines);
	string_vector_deinit(&listing->remarks);
	strings_deinit(&listing->strings);
}

static inline bool listing_is_empty(const struct listing *listing)
{
	return !listing->instructions.count && !listing->lines.count;
}

/* Returns the index of the instruction that contains this address, or -1. */
static inline int64_t listing_find(const struct listing *listing, uint64_t address)
{
	if (address - listing->address >= listing->size)
		return -1;
	return (int64_t)vector_upper_bound(&listing->instructions, address, address) - 1;
}
