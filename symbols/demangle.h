/* C++ and Rust names as their programmers wrote them. */
#pragma once

#include <stdbool.h>

/* A quick test that is true for every name that demangle would change. */
static inline bool may_be_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* A string to free, with parameters but without the return type; NULL if the name stays as it is. */
char *demangle(const char *name);
