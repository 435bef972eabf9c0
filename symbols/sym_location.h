/* A resolved address: the function that an offset in a DSO lies in, and the ids that rows know the two by. */
#pragma once

#include "symbols/symtab.h"

/* The symbol ids of code that no function covers, and the least of all others. */
enum {
	SYMBOL_UNKNOWN,
	SYMBOL_LOADING, /* nothing has this id once the DSO's symbols have been read */
	FIRST_SYMBOL
};

/* The ids stay the same when a DSO is freed and loaded again. */
struct function_id {
	uint64_t dso, symbol;
};

struct sym_location {
	uint64_t dso_id, symbol_id;
	const struct symbol *symbol; /* NULL outside every known function */
	const char *module;          /* of a kernel symbol, or NULL */
	uint64_t offset; /* in the symbol table, which for generated code may differ from the sampled offset */
};

static inline bool sym_is_named(const struct sym_location *sym)
{
	return sym->symbol && sym->symbol->name;
}

static inline struct function_id sym_function_id(const struct sym_location *sym)
{
	return (struct function_id){ sym->dso_id, sym->symbol_id };
}
