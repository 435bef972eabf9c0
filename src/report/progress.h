/* A line on standard error that says how far a long job has come, if that is a terminal. */
#pragma once

#include "src/base/util.h"

struct progress {
	uint64_t due_ns;
	bool is_shown;
};

struct progress progress_begin(void);

/* In bytes; `size` is 0 if it is not known. It draws only a few times a second. */
void progress_show(struct progress *progress, const char *verb, const char *name, uint64_t done, uint64_t size);

void progress_end(struct progress *progress);
