/*
 * The source that samples the running machine. It works in rounds: each round flushes the readers, ingests their
 * samples, and closes the slices that are complete.
 */
#pragma once

#include "src/live/setup.h"
#include "src/source/source.h"

extern const struct source_ops live_source_ops;

/* Creates the source from a ready setup, without `open` and `attach`, as benchmarks do. Takes ownership of `setup`. */
struct source *live_source_create(const struct source_config *config, struct live_setup *setup);
