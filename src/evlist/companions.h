/*
 * Adds the events that the user did not name: those that a metric needs, the denominator of a ratio, a clock and
 * cpu-wait.
 */
#pragma once

#include "src/evlist/evlist.h"

/* These two add the events that one metric, or every metric that was asked for, lacks. */
MUST_CHECK bool companions_add_for_metric(struct evlist *evlist, const struct metric *metric, struct error *error);
MUST_CHECK bool companions_add_for_asked_metrics(struct evlist *evlist, struct error *error);

/* Asks for the metrics of top-down analysis, as deep as this CPU has them. Fails for a CPU that ptop does not know. */
MUST_CHECK bool companions_ask_for_topdown(struct evlist *evlist, uint32_t level, struct error *error);

/* Returns the sampled event of a core PMU if there is exactly one, and else NULL. */
const struct event *companions_sole_hardware_event(const event_vector *events);

/* The functions below silently skip an event that this machine cannot sample. */

/*
 * Adds the denominator of the first built-in metric that has `sole` as its numerator. If there is none, adds
 * instructions and defines the metric "per-ki".
 */
void companions_add_denominator(struct evlist *evlist, struct event sole);

/* Adds cpu-wait if the evlist has off-cpu. */
void companions_add_cpu_wait(struct evlist *evlist);

/* Adds all the companions for the start of a run: a denominator, a clock for CPU%, and cpu-wait. */
void companions_add(struct evlist *evlist);

/* Adds the clock whose samples the event wall is computed from, if that is needed and missing. */
MUST_CHECK bool companions_add_for_wall(struct evlist *evlist, struct error *error);
