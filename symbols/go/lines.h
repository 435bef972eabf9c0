/* Finds the source line of an address in .gopclntab, and the functions that are inlined there. */
#pragma once

#include "symbols/go/table.h"

enum {
	GO_MAX_INLINED = 64
};

/* The inline trees lie outside the table. */
struct go_inline_trees {
	uint64_t address;
	struct cursor bytes;
};

/* The strings are the table's. */
struct go_line {
	const char *file;
	uint32_t number;
	uint32_t inlined_count;
	const char *inlined[GO_MAX_INLINED]; /* the innermost first */
};

/* Finds the addresses at which the first and the last inline tree start. Returns false if there is none. */
MUST_CHECK bool go_find_inline_trees(const struct go_table *table, uint64_t *first, uint64_t *last);

/* Returns false if the table has no line for the address. */
MUST_CHECK bool go_find_line(const struct go_table *table, const struct go_inline_trees *trees, uint64_t address,
                             struct go_line *line);
