/* Turns the stacks of a window into paths of named functions. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* Fills in the snapshot's callees, steps and paths: those that pass the filters. */
void paths_collect(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);
