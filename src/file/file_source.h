/* The source for -i, which reads a saved profile, a pprof file, folded stacks or a perf.data recording. */
#pragma once

#include "src/profile/loaded_profile.h"
#include "src/source/source.h"

extern const struct source_ops file_source_ops;
