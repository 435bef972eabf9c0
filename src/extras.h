/* Has the samples of a lineup say more: which data they touched, or which branches led to them. */
#pragma once

#include "src/lineup.h"

/* Of every event that can give them. If none can, it adds page-faults or else fails. */
MUST_CHECK bool extras_add_addresses(struct lineup *lineup, bool may_add_event, struct error *error);

/* Of the first event of a core that is sampled. `filter` is a branch_sample_type. */
MUST_CHECK bool extras_add_branches(struct lineup *lineup, uint64_t filter, struct error *error);

void extras_remove_branches(struct lineup *lineup);
