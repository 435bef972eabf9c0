/*
 * A sorted table of the functions in one DSO. A worker builds it; after symtab_finish it never changes.
 * That of generated code is the exception: the collector adds to it, in order.
 */
#pragma once

#include "src/base/vector.h"

#define MAX_TABLE_BYTES (512 * MIB) /* of any one ELF section that is read, and of all names */

/* Among aliases, the higher binding gives the name, other things being equal. */
enum binding {
	BINDING_LABEL,
	BINDING_LOCAL,
	BINDING_WEAK,
	BINDING_GLOBAL
};

struct symbol_source {
	uint64_t start, size;
	const char *name;   /* NULL for a function of which only the bounds are known */
	const char *module; /* NULL but for kernel symbols that have one */
	enum binding binding;
	bool open_ended;    /* it ends where the next one starts; `size` is only a limit */
	const char *suffix; /* goes after the name; may be NULL */
	bool is_verbatim;   /* an @ in the name starts no version */
};

struct symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* into `names`; 0 for none */
};

/* Where a part of the file lies in the addresses that symbols use. */
struct segment {
	uint64_t offset, size, address;
};

/* A zeroed one is empty. */
struct symtab {
	VECTOR(struct symbol) symbols;
	VECTOR(struct segment) segments; /* none if offsets are addresses already */
	VECTOR(struct symbol) aliases;   /* sorted too: other functions that have the same code as a symbol */
	char_vector names;

	/* For each stretch of addresses from the first symbol on, how many start before it. It may be empty. */
	VECTOR(uint32_t) guide;
	uint32_t guide_shift;
	uint64_t last_in_module, first_in_module; /* starts; symbols outside have none */
};

void symtab_deinit(struct symtab *table);

void symtab_add(struct symtab *table, const struct symbol_source *source);

/* Sorts, chooses among aliases and gives open-ended symbols their ends. */
void symtab_finish(struct symtab *table);

/* Makes finding faster in a table that will not change again. */
void symtab_add_guide(struct symtab *table);

/* The function that holds this offset, or NULL: never a neighbour. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t offset);

/* The offset at which the function that holds this one starts; this one if there is none. */
uint64_t symtab_function_offset(const struct symtab *table, uint64_t offset);

/* For a file that starts at this offset of the one that is mapped. */
void symtab_move_segments(struct symtab *table, uint64_t start);

/* Between offsets in the file and the addresses that symbols use. False if no segment has it. */
bool symtab_to_address(const struct symtab *table, uint64_t *offset);
bool symtab_to_offset(const struct symtab *table, uint64_t *address);

/* The first of the symbol's aliases, or of the next symbol that has any. They end with `aliases`. */
const struct symbol *symtab_first_alias(const struct symtab *table, const struct symbol *symbol);

#define symtab_for_each_alias(alias, table, first)                                                                     \
	for (const struct symbol *alias = symtab_first_alias(table, first);                                            \
	     alias && alias < (table)->aliases.items + (table)->aliases.count && alias->start == (first)->start;       \
	     alias++)

/* For a table that is made from another. They must end up in the order of their starts. */
void symtab_add_alias(struct symtab *table, uint64_t start, const char *name);

/* NULL if it has none. */
const char *symtab_name(const struct symtab *table, const struct symbol *symbol);
const char *symtab_module(const struct symtab *table, const struct symbol *symbol);

/* Fills `kept` with the segments of `table`, and with the symbols for which `wanted` is true and their aliases. */
void symtab_copy_wanted(const struct symtab *table, const bool *wanted, struct symtab *kept);
