/* Which branches to sample, as perf's -j names them. */
#pragma once

#include <linux/perf_event.h>

#include "src/base/error.h"

#define ALL_BRANCHES ((uint64_t)PERF_SAMPLE_BRANCH_ANY)

/* Gives a branch_sample_type. */
MUST_CHECK bool branch_filter_parse(const char *text, uint64_t *filter, struct error *error);
