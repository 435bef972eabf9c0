/* The names of C++, Rust, D, OCaml and Fortran as their programmers wrote them. */
#pragma once

#include <stdbool.h>

/* A quick test that is true for every name that demangle would change. */
bool may_be_mangled(const char *name);

/* A string to free, with parameters but without the return type; NULL if the name stays as it is. */
char *demangle(const char *name);
