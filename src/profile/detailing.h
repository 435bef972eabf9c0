/* Names the data that a sample touched, or the two ends of a branch. */
#pragma once

#include "src/profile/tracing.h"

/* `from` is where the entry's own address lies. False if a worker has yet to read something for it. */
MUST_CHECK bool detailing_find(const struct tracing *tracing, struct dso_offset from, uint32_t *detail);
