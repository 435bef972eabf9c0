/* The running machine as a source. In rounds, it brings the readers' samples into the profile and closes its slices. */
#pragma once

#include "src/live/setup.h"
#include "src/source/source.h"

extern const struct source_ops live_source_ops;

/* A source over what has been set up by other means than its `open` and `attach`. It takes over the setup. */
struct source *live_source_create(const struct source_config *config, struct live_setup *setup);
