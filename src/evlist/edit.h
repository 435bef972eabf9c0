/* What the pickers do to an evlist, and what they can choose from. */
#pragma once

#include "src/evlist/evlist.h"
#include "src/profile/query/choices.h"

/* Makes `edited` the evlist with the edit made. That needs evlist_deinit whether or not this succeeds. */
MUST_CHECK bool evlist_edit(const struct evlist *evlist, const struct edit *edit, struct evlist *edited,
                            struct error *error);

/* Whether the two need the same counters. */
bool evlist_has_same_events(const struct evlist *a, const struct evlist *b);

/* All that could be added to it. */
struct choices *evlist_choices(const struct evlist *evlist);
