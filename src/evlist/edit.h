/* The changes that the event and metric pickers make to an evlist, and the choices that the pickers offer. */
#pragma once

#include "src/evlist/evlist.h"
#include "src/profile/query/choices.h"

/*
 * Makes `edited` a copy of the evlist with the edit applied. `edited` needs evlist_deinit whether or not this succeeds.
 */
MUST_CHECK bool evlist_edit(const struct evlist *evlist, const struct edit *edit, struct evlist *edited,
                            struct error *error);

/* Whether two evlists need the same counters, so that none has to be reopened. */
bool evlist_has_same_events(const struct evlist *a, const struct evlist *b);

/* Lists the events and metrics that could be added. The caller frees the result with choices_destroy. */
struct choices *evlist_choices(const struct evlist *evlist);
