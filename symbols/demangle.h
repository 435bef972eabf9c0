/* Demangles the symbol names of C++, Rust, D, OCaml and Fortran. */
#pragma once

#include <stdbool.h>

#include "src/base/map.h"

#define MAX_SYMBOL_NAME (16 * KIB)

/* A quick test that is true for every name that demangle would change. */
bool may_be_mangled(const char *name);

/* Returns a string to free, with parameters but without the return type; NULL if the name stays as it is. */
char *demangle(const char *name);

/* The demangled names of one symbol table. A zeroed cache is empty. */
struct demangle_cache {
	struct map names;
};

/*
 * Returns the demangled form of a symbol's name, or the name itself. `key` must be unique to the symbol in its table.
 */
const char *demangle_cache_get(struct demangle_cache *cache, uint64_t key, const char *name);
void demangle_cache_clear(struct demangle_cache *cache);
