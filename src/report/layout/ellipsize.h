/*
 * Shortens escaped text to a width in terminal cells, with `ellipsis` in place of what was left out. Each function
 * returns a string that the caller frees.
 */
#pragma once

#include <stdint.h>

#include "symbols/dso/kind.h"

char *ellipsize_end(const char *text, int32_t width, const char *ellipsis);

/* Cuts the start. This suits paths, whose last component says most. */
char *ellipsize_start(const char *text, int32_t width, const char *ellipsis);

/* As ellipsize_start, but first cuts long runs of zeros, so that a numbered file keeps its folder. */
char *ellipsize_resource(const char *text, int32_t width, const char *ellipsis);

/*
 * Shortens a C++ or Rust symbol and keeps the function's own name. Always removes the compiler's hashes. Then, as far
 * as needed and in this order: ABI tags, the modules and the trait of a Rust type, parameters, template arguments from
 * the innermost outwards, scopes from the outermost inwards, and last the class.
 */
char *ellipsize_symbol(const char *name, int32_t width, const char *ellipsis);

/* Shortens a name of Python, Java or JavaScript. Removes its scopes from the outermost inwards, and keeps its own name.
 */
char *ellipsize_dotted(const char *name, int32_t width, const char *ellipsis);

/* Picks one of the two for a function of this kind of code. */
static inline char *ellipsize_function(const char *name, enum code_kind kind, int32_t width, const char *ellipsis)
{
	return (kind == CODE_INTERPRETED ? ellipsize_dotted : ellipsize_symbol)(name, width, ellipsis);
}

/* Returns the end of a source file's path that names it: its name or, for a package's __init__.py, its folder too. */
const char *source_label(const char *path);
