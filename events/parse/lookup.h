/* Finds the events that one name stands for. The grammar around names is in grammar.h. */
#pragma once

#include "events/event.h"

/* KEY or KEY=VALUE between slashes. */
struct term {
	const char *key, *value; /* `value` may be NULL */
};

typedef VECTOR(struct term) term_vector;

/* One event as it was written, without its modifiers, its rate and name=. */
struct event_spec {
	const char *base;
	bool has_slashes;
	term_vector terms;
	bool wants_advice; /* a suggestion takes a look at every name there is */
	const char *fault; /* after a failure: the base, key or value that is wrong */
};

/* Appends one event, or one for each tracepoint that a wildcard matches. They point into `pmus`. */
MUST_CHECK bool lookup_events(const struct pmus *pmus, struct event_spec *spec, event_vector *found,
                              struct error *error);

/* Whether this, with no terms, is a generic or a raw event. */
bool lookup_is_plain(const char *base);
