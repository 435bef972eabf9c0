/* Makes the call tree of a snapshot: top-down, bottom-up, or for a flame graph. */
#pragma once

#include "src/profile/aggregate/aggregate.h"
#include "src/profile/query/snapshot.h"

/*
 * Brings the aggregate's trie up to date, and fills in the snapshot's nodes and their callees. Returns the count of the
 * stacks that pass the query's filter.
 */
uint64_t tree_build(struct aggregate *aggregate, struct snapshot *snapshot);
