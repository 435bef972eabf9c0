/* The DSOs whose symbols are all given: those of a saved profile, and the modules of a recording's kernel. */
#pragma once

#include "symbols/dso/dso.h"

/*
 * Takes over the table. If it has segments, the code is looked for at the path, in a file with the build id or else the
 * stamp of `file`, which may be NULL.
 */
struct dso *saved_dso_create(struct dso_pool *pool, enum dso_kind kind, const char *path, struct symtab *table,
                             enum dso_error error, struct located_file *file);
