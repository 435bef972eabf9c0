/* Lists the stacks of an aggregate as whole paths of named functions. */
#pragma once

#include "src/profile/aggregate/aggregate.h"
#include "src/profile/query/snapshot.h"

/* Fills in the snapshot's callees, steps and paths. Returns the count of the paths that pass the query's filter. */
uint64_t paths_collect(const struct aggregate *aggregate, struct snapshot *snapshot);
