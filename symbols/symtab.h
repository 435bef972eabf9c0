/*
 * A sorted table of the functions or variables of one DSO. A worker builds it, and after symtab_finish it never
 * changes. The table of generated code is the exception: the collector appends to it, in order.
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

/* A symbol as it is passed to symtab_add. */
struct symbol_source {
	uint64_t start, size;
	const char *name;   /* NULL for a function of which only the bounds are known */
	const char *module; /* a kernel symbol's module, an interpreted function's file, or NULL */
	enum binding binding;
	bool open_ended;    /* the symbol ends where the next one starts; `size` is only a limit */
	const char *suffix; /* goes after the name; may be NULL */
	bool is_verbatim;   /* an @ in the name starts no version */
};

struct symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* an index into `names`; 0 for none */
};

/* Maps a range of file offsets to the addresses that symbols use. */
struct segment {
	uint64_t offset, size, address;
};

/* A zeroed table is empty. */
struct symtab {
	VECTOR(struct symbol) symbols;
	VECTOR(struct segment) segments; /* none if offsets are addresses already */
	VECTOR(struct symbol) aliases;   /* sorted too: other functions that have the same code as a symbol */
	char_vector names;

	/*
	 * The addresses from the first symbol on form buckets of 1 << index_shift bytes. The index has the number of
	 * symbols that start before each bucket. It is empty until symtab_build_index.
	 */
	VECTOR(uint32_t) index;
	uint32_t index_shift;
	uint64_t last_in_module, first_in_module; /* only symbols that start between these can have a module */
};

void symtab_deinit(struct symtab *table);

void symtab_add(struct symtab *table, const struct symbol_source *source);

/* Sorts, chooses among aliases and gives open-ended symbols their ends. */
void symtab_finish(struct symtab *table);

/* Whether a finished table without modules or an index, as a parser sends it, is sorted and has all its names. */
bool symtab_is_valid(const struct symtab *table);

size_t symtab_bytes(const struct symtab *table);

/* Speeds up symtab_find in a table that will not change again. */
void symtab_build_index(struct symtab *table);

/* Returns the symbol that contains this offset, or NULL: never a neighbour. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t offset);

/*
 * Prefetches what symtab_find will read for this offset: first the index, and some time later the symbols that it
 * leads to.
 */
enum prefetch_stage {
	PREFETCH_INDEX,
	PREFETCH_SYMBOLS
};
void symtab_prefetch(const struct symtab *table, uint64_t offset, enum prefetch_stage stage);

/* Returns the offset at which the function that contains `offset` starts, or `offset` itself if there is none. */
uint64_t symtab_function_offset(const struct symtab *table, uint64_t offset);

/* Adjusts the segments of an ELF file that is embedded at offset `start` of the mapped file. */
void symtab_move_segments(struct symtab *table, uint64_t start);

/* These translate in place between file offsets and symbol addresses. They return false if no segment matches. */
bool symtab_to_address(const struct symtab *table, uint64_t *offset);
bool symtab_to_offset(const struct symtab *table, uint64_t *address);

/* Returns the first of `aliases` that does not start before the symbol. That may be the end of the array, or NULL. */
const struct symbol *symtab_first_alias(const struct symtab *table, const struct symbol *symbol);

#define symtab_for_each_alias(alias, table, first)                                                                     \
	for (const struct symbol *alias = symtab_first_alias(table, first);                                            \
	     alias && alias < (table)->aliases.items + (table)->aliases.count && alias->start == (first)->start;       \
	     alias++)

/* Adds an alias to a table that is restored or copied. The aliases must end up in the order of their starts. */
void symtab_add_alias(struct symtab *table, uint64_t start, const char *name);

/* These return NULL if the symbol has no name, or no module. */
const char *symtab_name(const struct symtab *table, const struct symbol *symbol);
const char *symtab_module(const struct symtab *table, const struct symbol *symbol);

/* Whether a symbol or an alias has this name. It reads all names. */
bool symtab_has_name(const struct symtab *table, const char *name);

/* Fills `kept` with the segments of `table`, and with the symbols for which `wanted` is true and their aliases. */
void symtab_copy_wanted(const struct symtab *table, const bool *wanted, struct symtab *kept);
