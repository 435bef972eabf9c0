/* Derives unwinding rules from the instructions of x86 code that has no call frame information. */
#pragma once

#include "src/base/vector.h"
#include "symbols/code/code_reader.h"
#include "symbols/code/rule.h"

/* The instruction that a rule is wanted for. All positions are offsets in the DSO. */
struct x86_location {
	uint64_t offset;
	bool is_caller;      /* `offset` is the last byte of a call */
	uint64_t start, end; /* of its function; 0 if they are not known */
	bool has_entry;      /* calls go to `start`, which is not so for the cold part of a function */
};

enum {
	CACHED_FUNCTIONS = 64
};

/* Consecutive instructions that share a rule. */
struct x86_range {
	uint64_t from, to;
	struct rule rule;
};

struct x86_function {
	const void *code; /* as in struct code_reader */
	uint64_t start;
	VECTOR(struct x86_range) ranges;
};

/*
 * Caches the rules of the functions that were last followed from their entries, as unrolled code has samples at
 * thousands of offsets. A zeroed cache is empty.
 */
struct x86_functions {
	struct x86_function items[CACHED_FUNCTIONS];
	size_t searches;
};

/* Empties the cache. Call it before any DSO is freed. */
void x86_functions_clear(struct x86_functions *cache);

/*
 * Returns RULE_DERIVED, RULE_INDIRECT or RULE_OUTERMOST, or RULE_NONE if the instructions do not tell or Zydis is
 * missing.
 */
struct rule x86_frame_rule(struct x86_functions *cache, struct code_reader *reader,
                           const struct x86_location *location);

/*
 * Returns where the function at `start` ends, judging by its branches; 0 if they do not tell or it ends past `limit`.
 */
uint64_t x86_function_end(struct code_reader *reader, uint64_t start, uint64_t limit);
