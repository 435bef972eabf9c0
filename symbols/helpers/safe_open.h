/*
 * Safely opens a path that a target has chosen: only a regular file, without blocking, inside the target's root and,
 * when ptop is root, with the target's rights. It runs in the opener.
 */
#pragma once

#include "symbols/helpers/access.h"

/* Returns a descriptor, or -1 with errno set. `root_fd` is AT_FDCWD for ptop's own root directory. */
int safe_open(const struct access *access, int root_fd, const char *path);

bool safe_open_is_our_root(int root_fd);
