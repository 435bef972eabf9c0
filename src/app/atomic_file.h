/* Writing a file so that it is whole or is as it was, whatever happens meanwhile. */
#pragma once

#include "src/report/report.h"

/* Whether it is a regular file that has a name of its own, or is not there yet. Anything else is written in place. */
bool atomic_file_is_possible(const char *path);

/* Fails now for what would fail only after the run: a folder that is missing or cannot be written to. */
MUST_CHECK bool atomic_file_check(const char *path, struct error *error);

/* With `only_new` a file that is there stays, and this fails with errno EEXIST. */
MUST_CHECK bool atomic_file_write(const char *path, bool only_new, const struct output_format *format,
                                  const struct snapshot *snapshot, struct error *error);
