/* Parses a branch filter, which selects the branches to sample with the same words as perf's -j. */
#pragma once

#include <linux/perf_event.h>

#include "src/base/error.h"

#define ALL_BRANCHES ((uint64_t)PERF_SAMPLE_BRANCH_ANY)

/* Sets `*filter` to the branch_sample_type that `text` describes. */
MUST_CHECK bool branch_filter_parse(const char *text, uint64_t *filter, struct error *error);
