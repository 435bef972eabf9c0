/* Opens what -i and --baseline name: a saved profile, another program's pprof file, or a perf.data recording. */
#pragma once

#include "src/cli/options.h"
#include "src/profile/loaded_profile.h"

/* These give NULL if it cannot be read; the error names the file. Destroy the workers before the first one's profile.
 */
struct loaded_profile *open_input(const struct options *options, bool is_interactive, struct workers *workers,
                                  struct error *error);
struct loaded_profile *open_baseline(const struct options *options, int wakeup_fd, struct error *error);
