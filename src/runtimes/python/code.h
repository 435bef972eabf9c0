/* Decodes the description of a code object: its names, and the line table in each of its three formats. */
#pragma once

#include "src/runtimes/core/runtime.h"

/* The `decode` of struct runtime_ops. */
bool python_decode(struct cursor description, struct code_info *code);
