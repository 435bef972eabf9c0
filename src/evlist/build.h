/* Builds the evlist that a run starts with, from the events and metrics in the options. */
#pragma once

#include "src/base/notice.h"
#include "src/evlist/evlist.h"

/*
 * If `events` is empty, uses the default hardware events or, with a notice, software events. An event that was asked
 * for is never replaced: it opens, or this fails. The evlist needs evlist_deinit whether or not this succeeds.
 */
MUST_CHECK bool evlist_build(struct evlist *evlist, const struct evlist_config *config, const event_vector *events,
                             const metric_vector *metrics, notice_vector *notices, struct error *error);
