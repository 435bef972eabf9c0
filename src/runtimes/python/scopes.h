/*
 * Before 3.11, a code object does not know its class or its enclosing function. This module finds them in the source,
 * and writes the name as later versions do: Shop.total, or outer.<locals>.inner.
 */
#pragma once

#include "src/runtimes/core/runtime.h"

/* The `qualify` of struct runtime_ops. A name stays as it is unless the source defines it at the code's first line. */
void python_qualify(const char *source, size_t size, struct code_info *codes, size_t count);
