/* Resolves --order against the events and metrics that a run or a saved profile has. */
#pragma once

#include "src/cli/options.h"

/* Sets the query's order or its sort event. Rows by wait kind have off-cpu as their default sort event. */
MUST_CHECK bool sort_option_apply(const struct options *options, const event_vector *events,
                                  const metric_vector *metrics, struct query *query, struct error *error);
