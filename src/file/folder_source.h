/* The source for -i with a folder or several files. It loads the stretch that each query asks for, and follows a
 * recorder. */
#pragma once

#include "src/profile/loaded_profile.h"
#include "src/source/source.h"

extern const struct source_ops folder_source_ops;

/* Loads --baseline as a folder: all of it or, without -i, what --from and --to choose. Returns NULL on failure. */
struct loaded_profile *folder_source_open_baseline(const struct options *options, struct error *error);
