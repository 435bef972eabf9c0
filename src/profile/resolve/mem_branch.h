/* Names the data that a sample touched, or the two ends of a branch. */
#pragma once

#include "src/profile/resolve/callchain.h"

/* `from` is where the entry's own address lies. False if a worker has yet to read something for it. */
MUST_CHECK bool resolve_mem_branch(const struct resolve_context *tracing, struct dso_offset from, uint32_t *detail);
