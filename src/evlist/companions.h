/* The events that ptop adds to an evlist: those that a metric needs, the other half of a ratio, and a clock. */
#pragma once

#include "src/evlist/evlist.h"

/* Adds the events that it lacks. */
MUST_CHECK bool companions_open_for(struct evlist *evlist, const struct metric *metric, struct error *error);
MUST_CHECK bool companions_open_for_asked(struct evlist *evlist, struct error *error);

/* The hardware event that is sampled, if there is just one; else NULL. */
const struct event *companions_find_lone(const event_vector *events);

/* These add what this machine has, and pass over the rest. */
void companions_add_denominator(struct evlist *evlist, struct event lone);
void companions_add_cpu_wait(struct evlist *evlist);
void companions_add(struct evlist *evlist);
