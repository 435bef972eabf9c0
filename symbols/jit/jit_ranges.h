/* Sorted address ranges without overlaps, which say where each generated function lies. */
#pragma once

#include "src/base/vector.h"

struct jit_range {
	uint64_t start, end;
	uint64_t function; /* an index into the owner's list of functions */

	/*
	 * The function replaced other code between these times. Both are 0 for code that the first poll found in a map.
	 */
	uint64_t earliest_ns, latest_ns;
};

typedef VECTOR(struct jit_range) jit_ranges;

/* Returns the range that contains the address, or NULL. */
const struct jit_range *jit_ranges_find(const jit_ranges *ranges, uint64_t address);

/* Appends to `result` all of `top`, and the parts of `base` that `top` does not cover. */
void jit_ranges_overlay(const jit_ranges *base, const jit_ranges *top, jit_ranges *result);

/* Appends to `result` the parts of `base` that `top` covers. */
void jit_ranges_intersect(const jit_ranges *base, const jit_ranges *top, jit_ranges *result);

/*
 * Sorts a list of ranges and removes the overlaps. A later range wins, and takes the `earliest_ns` of any that it
 * covers if that is earlier.
 */
void jit_ranges_flatten(jit_ranges *ranges);
