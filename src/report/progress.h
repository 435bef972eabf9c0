/* A progress line on standard error for a long job. It is drawn only if standard error is a terminal. */
#pragma once

#include "src/base/util.h"

struct progress {
	uint64_t due_ns;
	bool is_shown;
};

struct progress progress_begin(void);

/* Redraws the line, at most a few times a second. `done` and `size` are in bytes; `size` is 0 if it is unknown. */
void progress_show(struct progress *progress, const char *verb, const char *name, uint64_t done, uint64_t size);

/* Erases the line, if it was drawn. */
void progress_end(struct progress *progress);
