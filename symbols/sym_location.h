/* A resolved address: the function that contains an offset of a DSO, and the ids by which rows refer to both. */
#pragma once

#include "symbols/symtab.h"

/* The first two are the symbol ids of code that no function covers. The id of a function is at least FIRST_SYMBOL. */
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
	const char *file;            /* the source file of an interpreted function, or NULL */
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

/*
 * An interpreted function has no addresses. The high half of an offset numbers the function within its DSO, and the low
 * half is a source line. The function starts one line before its first, at an offset that stands for no line.
 */
static inline uint64_t source_offset(size_t function, uint32_t line)
{
	return ((uint64_t)function + 1) << 32 | line;
}

static inline uint32_t source_line_at(uint64_t offset)
{
	return (uint32_t)offset;
}
