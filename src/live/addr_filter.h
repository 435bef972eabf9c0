/* Turns --addr-filter, which names functions and files, into the filter that the kernel takes. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

/* A zeroed struct is no filter. */
struct addr_filter {
	char *text;    /* for PERF_EVENT_IOC_SET_FILTER */
	size_t count;  /* how many of the PMU's filters that takes */
	id_vector fds; /* the files that `text` names */
};

/* A function without a file is looked for in `program`, which may be NULL, and then in the kernel. Deinit even on
 * failure. */
MUST_CHECK bool addr_filter_parse(struct addr_filter *filter, const char *text, const char *program,
                                  struct error *error);
void addr_filter_deinit(struct addr_filter *filter);
