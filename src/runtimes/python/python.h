/* Reads CPython 3.9 to 3.14. docs/python.md has the method and its limits. */
#pragma once

#include "src/runtimes/core/runtime.h"

extern const struct runtime_ops python_ops;
