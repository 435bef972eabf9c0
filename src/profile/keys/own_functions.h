/*
 * Tells a program's own functions from those of the standard library of Rust or C++. Optimized code is mostly the
 * library's smallest functions, such as wrapping_mul, and only those that they are inlined into say what it does.
 */
#pragma once

#include <stddef.h>

/*
 * Returns the innermost function of a srcline's chain that is not the standard library's, and sets its length. Returns
 * NULL if there is none. The chain may be NULL.
 */
const char *innermost_own_function(const char *chain, size_t *length);
