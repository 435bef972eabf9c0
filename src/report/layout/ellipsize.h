/* Fitting escaped text into a column. Each returns a string to free; `ellipsis` marks what was left out. */
#pragma once

#include <stdint.h>

char *ellipsize_end(const char *text, int32_t width, const char *ellipsis);

/* For paths, whose last part says most. */
char *ellipsize_start(const char *text, int32_t width, const char *ellipsis);

/*
 * Keeps the function's own name. Gives up, as far as needed and in this order: parameters, template arguments from
 * the innermost outwards, scopes from the outermost inwards, and last the class.
 */
char *ellipsize_symbol(const char *name, int32_t width, const char *ellipsis);
