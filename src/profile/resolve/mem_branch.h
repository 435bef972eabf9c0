/* Names the data that a sample touched, or the two ends of a branch. */
#pragma once

#include "src/profile/resolve/address.h"

/* For an entry that has one of the two. False if a worker has yet to read something for it. */
MUST_CHECK bool resolve_mem_branch(const struct resolve_context *context, uint32_t *attr);
