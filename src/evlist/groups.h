/*
 * Puts events into perf groups. The members of a group are on the PMU at the same times, so a ratio of two members is
 * not skewed by multiplexing.
 */
#pragma once

#include "events/probe/features.h"
#include "src/profile/metrics/metrics.h"

/*
 * Sets each event's group. Events written in {braces} form a group, as do a leader and the events that need it, or this
 * fails. Other events are grouped with the other operands of their metrics, as far as the PMU has counters.
 */
MUST_CHECK bool evlist_arrange_groups(event_vector *events, const metric_vector *metrics,
                                      const struct features *features, struct error *error);
