/*
 * Writes a snapshot to a temporary file and renames that, so that the destination is always either complete or
 * unchanged.
 */
#pragma once

#include "src/report/output_format.h"

/*
 * Whether a path can be replaced by rename: it names a regular file, or nothing yet. Anything else must be written in
 * place.
 */
bool atomic_file_is_possible(const char *path);

/*
 * Fails before the run if the write would fail after it, because the file or its folder is not writable or the folder
 * is missing.
 */
MUST_CHECK bool atomic_file_check(const char *path, struct error *error);

/* With `only_new`, an existing file is kept, and this fails with errno set to EEXIST. */
MUST_CHECK bool atomic_file_write(const char *path, bool only_new, const struct output_format *format,
                                  const struct snapshot *snapshot, struct error *error);
