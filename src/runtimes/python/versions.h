/* Tells from an interpreter's file which CPython it is, and has the layout of each version. */
#pragma once

#include "src/runtimes/core/runtime.h"
#include "src/runtimes/python/layout.h"

/* The `probe` and the `check` of struct runtime_ops. */
bool python_probe(Elf *elf, uint64_t bias, struct runtime_instance *instance, struct error *error);
bool python_check(const struct runtime_instance *instance);

/* Fills in the layout of Python 3.`minor`, but for its addresses. Returns false if there is none. */
bool python_layout_of(uint32_t minor, struct python_layout *layout);
