/*
 * The line table of one unit. libdw sorts the rows of all its sequences together, so those of a function that the
 * linker has dropped, which start at address 0, come to lie among those of live code. This leaves such sequences out.
 */
#pragma once

#include "src/base/cursor.h"
#include "src/base/vector.h"

struct line_row {
	uint64_t start, end;
	uint32_t file, line; /* the first is its number in the unit */
};

typedef VECTOR(struct line_row) line_table;

/* `bytes` is .debug_line from the unit's offset on. The table is emptied first, and sorted afterwards. */
void line_table_read(line_table *table, struct cursor bytes);

/* NULL if no row has the address. */
const struct line_row *line_table_find(const line_table *table, uint64_t address);
