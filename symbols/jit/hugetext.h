/*
 * Finds code that a process has moved from its file onto anonymous memory, as is done to get huge pages. It looks like
 * generated code, but lies where the file's text belongs and has its bytes. Workers only.
 */
#pragma once

#include "src/base/vector.h"
#include "symbols/find/locate.h"

struct remap {
	struct mapped_range range; /* as if it were still mapped from the file */
	char *path;
};

typedef VECTOR(struct remap) remap_vector;

/* Appends the ranges of the process's anonymous memory that hold a file's text. */
void remaps_find(const struct mapping_owner *owner, remap_vector *remaps);
void remaps_deinit(remap_vector *remaps);
