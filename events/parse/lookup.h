/*
 * Resolves one event name to events. The name may be a generic or raw event, a PMU with terms, a PMU's alias, a
 * tracepoint or a vendor event. events/parse/grammar.h parses the syntax around names.
 */
#pragma once

#include "events/event.h"
#include "events/parse/event_spec.h"

/* Appends one event, or one for each tracepoint that a wildcard matches. The events point into `pmus`. */
MUST_CHECK bool lookup_events(const struct pmus *pmus, struct event_spec *spec, event_vector *found,
                              struct error *error);

/* Returns whether `base` names a generic or a raw event. */
bool lookup_is_plain(const char *base);
