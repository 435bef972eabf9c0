/*
 * Finds the generated code that an address is in, by searching back for the header of its object. That needs neither
 * the isolate nor the closure, so it serves every thread, and code that has been replaced while it runs.
 */
#pragma once

#include "src/runtimes/node/functions.h"

enum code_tier {
	TIER_OTHER, /* such as a regular expression */
	TIER_BASELINE,
	TIER_OPTIMISED
};

struct inlined_call {
	const struct v8_function *callee; /* NULL if it cannot be read */
	struct source_position site;
};

struct v8_code {
	uint64_t start, end; /* of its instructions */
	uint64_t fingerprint, batch;
	uint64_t found_ns; /* it may not have been there for an earlier sample */
	enum code_tier tier;
	bool is_partial;                    /* something could not be read, and a later batch tries again */
	uint64_t bytecode;                  /* of baseline code */
	const struct v8_function *function; /* of optimised code; may be NULL */
	position_vector positions;
	VECTOR(struct inlined_call) calls;
};

enum {
	CODELESS_RANGES = 16
};

struct v8_codes {
	VECTOR(struct v8_code) known; /* sorted, and without overlaps */
	struct bytecode_sizes sizes;

	/* Long searches that found nothing, as in WebAssembly or a copy of the builtins. The oldest is replaced. */
	struct codeless_range {
		uint64_t start, end, time_ns;
	} codeless[CODELESS_RANGES];
	size_t codeless_count;
};

/* Empties the cache, which starts as zeros. The functions that it points to must outlive its entries. */
void codes_clear(struct v8_codes *codes);

/* Whether code has been found at this address before. It may have gone since. */
bool codes_have_seen(const struct v8_codes *codes, uint64_t address);

/* Returns the code at an address, which is valid until the next call; or NULL. */
const struct v8_code *codes_find(struct v8_codes *codes, struct v8_functions *functions, struct v8_heap *heap,
                                 uint64_t address, uint64_t time_ns);
