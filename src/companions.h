/* The events that ptop adds to a lineup: those that a metric needs, the other half of a ratio, and a clock. */
#pragma once

#include "src/lineup.h"

/* Adds the events that it lacks. */
MUST_CHECK bool companions_open_for(struct lineup *lineup, const struct metric *metric, struct error *error);
MUST_CHECK bool companions_open_for_asked(struct lineup *lineup, struct error *error);

/* The hardware event that is sampled, if there is just one; else NULL. */
const struct event *companions_find_lone(const event_vector *events);

/* These add what this machine has, and pass over the rest. */
void companions_add_denominator(struct lineup *lineup, struct event lone);
void companions_add_cpu_wait(struct lineup *lineup);
void companions_add(struct lineup *lineup);
