/* Opens the file that -i or --baseline names. It detects the format, and passes the file to the right reader. */
#pragma once

#include "src/cli/options.h"
#include "src/profile/loaded_profile.h"

/*
 * Both functions return NULL on failure, with an error that names the file. Destroy `workers` before the profile that
 * open_input returns.
 */
struct loaded_profile *open_input(const struct options *options, bool is_interactive, struct workers *workers,
                                  struct error *error);
struct loaded_profile *open_baseline(const struct options *options, int wakeup_fd, struct error *error);
