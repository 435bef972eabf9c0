/* The DSOs whose symbols are given and never loaded: those of a saved profile, and the modules of a recorded kernel. */
#pragma once

#include "symbols/dso/dso.h"

/*
 * Creates a loaded DSO, which takes over the table. No other may have its id. If the table has segments, annotation
 * looks for the code at `path`, in a file with the build id or else the stamp of `file`. `file` may be NULL.
 */
struct dso *saved_dso_create(struct dso_pool *pool, uint64_t id, enum dso_kind kind, const char *path,
                             struct symtab *table, enum dso_error error, struct located_file *file);
