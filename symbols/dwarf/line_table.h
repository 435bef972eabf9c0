/*
 * Reads the line table of one compilation unit. libdw sorts the rows of all sequences together, so the rows of a
 * function that the linker has dropped, which start at address 0, end up among those of real code. This reader leaves
 * such sequences out.
 */
#pragma once

#include "src/base/cursor.h"
#include "src/base/vector.h"

struct line_row {
	uint64_t start, end;
	uint32_t file, line; /* `file` is an index into the unit's files */
};

typedef VECTOR(struct line_row) line_table;

/* `bytes` is .debug_line from the unit's offset on. The table is emptied first, and sorted afterwards. */
void line_table_read(line_table *table, struct cursor bytes);

/* Returns the row that contains the address, or NULL. */
const struct line_row *line_table_find(const line_table *table, uint64_t address);
