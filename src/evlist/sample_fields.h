/* Adds optional fields to the samples of an evlist's events: data addresses, and branch stacks. */
#pragma once

#include "src/evlist/evlist.h"

/*
 * Samples data addresses with every event that supports them. If none does, adds page-faults if `may_add_event`, and
 * else fails.
 */
MUST_CHECK bool evlist_add_addresses(struct evlist *evlist, bool may_add_event, struct error *error);

/*
 * Samples branch stacks with the first sampled event of a core PMU, and adds the event that counts those branches.
 * `filter` is a branch_sample_type.
 */
MUST_CHECK bool evlist_add_branches(struct evlist *evlist, uint64_t filter, struct error *error);

void evlist_remove_branches(struct evlist *evlist);
