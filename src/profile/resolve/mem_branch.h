/* Resolves the data address of a sample to a variable or a region, and the two ends of a branch to functions. */
#pragma once

#include "src/profile/resolve/address.h"

/* Sets `attr` for an entry that has a data address or a branch. Returns false if the entry must wait for a worker. */
MUST_CHECK bool resolve_mem_branch(const struct resolve_context *context, uint32_t *attr);
