/* Which events get their hardware counters together, so that a ratio compares them over the very same moments. */
#pragma once

#include "events/probe/features.h"
#include "src/profile/metrics/metrics.h"

/* Sets each event's group: as its braces say, or else with those of the ratios that it is in, as far as they fit. */
MUST_CHECK bool evlist_arrange_groups(event_vector *events, const metric_vector *metrics,
                                      const struct features *features, struct error *error);
