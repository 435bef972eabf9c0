/* Turns the stacks of an aggregate into paths of named functions, with inlined functions if the query wants them. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* Fills in the snapshot's callees, steps and paths. Paths that fail the query's filter are left out. */
void paths_collect(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);
