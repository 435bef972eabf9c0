/* Which generated function lies where: ranges of addresses, sorted and without overlaps. */
#pragma once

#include "src/base/vector.h"

struct jit_range {
	uint64_t start, end;
	uint64_t function; /* its number, in whichever list the owner keeps */

	/* It took the place of other code at some time between these. Both are 0 for what was there when ptop came. */
	uint64_t from_ns, sure_ns;
};

typedef VECTOR(struct jit_range) jit_ranges;

/* NULL if none has the address. */
const struct jit_range *jit_ranges_find(const jit_ranges *ranges, uint64_t address);

/* Appends `top`, and of `base` what that leaves uncovered. */
void jit_ranges_overlay(const jit_ranges *base, const jit_ranges *top, jit_ranges *result);

/* Appends the parts of `base` that `top` covers. */
void jit_ranges_intersect(const jit_ranges *base, const jit_ranges *top, jit_ranges *result);

/* Makes such ranges of a list in any order, in which the later wins. One that covers another takes its `from_ns`. */
void jit_ranges_flatten(jit_ranges *ranges);
