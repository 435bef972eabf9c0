/* The table of runtimes, and how a file is recognized as holding one. */
#pragma once

#include "src/runtimes/core/runtime.h"

extern const struct runtime runtime_table[RUNTIME_COUNT];

/* Returns the runtime with operations that a file of this path may hold, going by its name, or NULL. */
const struct runtime *runtime_of_path(const char *path);

/*
 * Returns the runtime that a canonical DSO holds, or NULL. Until the DSO is loaded, that is a guess from its name.
 * Collector only.
 */
const struct runtime *runtime_of_dso(struct dso *dso);

/* Returns the object file of frames.bpf.c. It is empty if ptop was built without libbpf. */
struct cursor runtime_bpf_object(void);
