/* The source for -i, which reads a saved profile, a pprof file, folded stacks or a perf.data recording. */
#pragma once

#include "src/profile/loaded_profile.h"
#include "src/source/source.h"

extern const struct source_ops file_source_ops;

/* Adds the metrics that the user has defined or requested to the file's own, and binds all of them to its events. */
MUST_CHECK bool file_source_choose_metrics(struct loaded_profile *loaded, const struct options *options,
                                           struct error *error);
