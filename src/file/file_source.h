/* What -i names, as a source: a saved profile, a pprof file, folded stacks or a perf.data recording. */
#pragma once

#include "src/profile/loaded_profile.h"
#include "src/source/source.h"

extern const struct source_ops file_source_ops;

/* Adds the metrics that the user has defined or asked for to those that were saved, and binds them all. */
MUST_CHECK bool file_source_choose_metrics(struct loaded_profile *saved, const struct options *options,
                                           struct error *error);
