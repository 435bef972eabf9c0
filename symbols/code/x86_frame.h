/* Works out the frame of x86 code that has no call frame information, from its instructions. */
#pragma once

#include "src/base/vector.h"
#include "symbols/code/code_reader.h"
#include "symbols/code/rule.h"

/* All are offsets in the DSO. */
struct x86_location {
	uint64_t offset;
	bool is_caller;      /* so that it is the last byte of a call */
	uint64_t start, end; /* of its function; 0 if they are not known */
	bool has_entry;      /* calls go to `start`, which is not so for the cold part of a function */
};

enum {
	KEPT_FUNCTIONS = 64
};

/* Instructions that have one rule. */
struct x86_range {
	uint64_t from, to;
	struct rule rule;
};

struct x86_function {
	const void *code; /* as in struct code_reader */
	uint64_t start;
	VECTOR(struct x86_range) ranges;
};

/* The last that were followed from their entries, as unrolled code has samples at thousands of places. A zeroed one is
 * empty. */
struct x86_functions {
	struct x86_function items[KEPT_FUNCTIONS];
	size_t searches;
};

/* Call before a DSO is freed. */
void x86_functions_clear(struct x86_functions *known);

/* RULE_DERIVED, RULE_INDIRECT or RULE_OUTERMOST; RULE_NONE if they do not tell, and without Zydis. */
struct rule x86_frame_rule(struct x86_functions *known, struct code_reader *reader, const struct x86_location *place);

/* Where the function that starts at this offset ends, by its branches; 0 if they do not tell, or that is past `limit`.
 */
uint64_t x86_function_end(struct code_reader *reader, uint64_t start, uint64_t limit);
