/* Has the samples of an evlist say more: which data they touched, or which branches led to them. */
#pragma once

#include "src/evlist/evlist.h"

/* Of every event that can give them. If none can, it adds page-faults or else fails. */
MUST_CHECK bool evlist_add_addresses(struct evlist *evlist, bool may_add_event, struct error *error);

/* Of the first event of a core that is sampled. `filter` is a branch_sample_type. */
MUST_CHECK bool evlist_add_branches(struct evlist *evlist, uint64_t filter, struct error *error);

void evlist_remove_branches(struct evlist *evlist);
