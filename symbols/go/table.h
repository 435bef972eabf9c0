/* Reads the functions of .gopclntab, and the tables that give a value for each of their instructions. */
#pragma once

#include "symbols/go/layout.h"
#include "symbols/go/module.h"

/* It points into the bytes that it was made from. */
struct go_table {
	const struct go_layout *layout;
	uint8_t word_size, instruction_size;
	uint32_t count; /* of functions */
	uint64_t text, func_data;
	struct cursor names, units, files, values, index, records;
};

struct go_function {
	uint64_t start, end; /* with the padding that follows it */
	uint32_t name, unit;
	uint32_t sp_deltas, files, lines, inline_indexes; /* for go_values_of; 0 for none */
	uint64_t inline_tree;                             /* its address, or 0 */
	bool writes_sp; /* in a way that `sp_deltas` do not describe; only from Go 1.17 on */
};

/* An iterator over the ranges of a function's code in which a value stays the same. */
struct go_values {
	uint64_t start, end;
	int32_t value;

	struct cursor rest;
	uint64_t limit;
	uint8_t instruction_size;
};

/*
 * Returns false unless the table has a known format and agrees with the module data. Its functions are then in order,
 * and lie between the module's `start` and `end`.
 */
MUST_CHECK bool go_table_init(struct go_table *table, const struct go_module *module, struct cursor bytes);

/* These return false if there is no such function, or if its record is damaged. */
MUST_CHECK bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function);
MUST_CHECK bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* These return NULL if there is no such string, or if it is longer than MAX_SYMBOL_NAME. */
const char *go_table_name(const struct go_table *table, uint32_t offset);
const char *go_table_file(const struct go_table *table, const struct go_function *function, int32_t number);

struct go_values go_values_of(const struct go_table *table, const struct go_function *function, uint32_t offset);

/* Moves to the next range, which is not empty and lies within the function. Returns false after the last. */
bool go_values_next(struct go_values *values);

/* Returns a cursor over what follows the first `offset` bytes. */
static inline struct cursor go_bytes_from(struct cursor bytes, uint64_t offset)
{
	cursor_split(&bytes, offset);
	return bytes;
}
