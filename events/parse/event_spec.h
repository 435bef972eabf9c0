/* The parts of one event's text, which the grammar passes on to the name lookup and to the encoder of PMU terms. */
#pragma once

#include "events/pmus.h"
#include "src/base/vector.h"

/* A term is KEY or KEY=VALUE, written between slashes. */
struct term {
	const char *key, *value; /* `value` may be NULL */
};

typedef VECTOR(struct term) term_vector;

/* One event as it was written, without its modifiers, its rate and its name= term. */
struct event_spec {
	const struct pmus *pmus; /* NULL, or says which events a message may suggest */
	const char *base;
	bool has_slashes;
	term_vector terms;
	bool wants_suggestion; /* suggest a name on failure, which requires listing every known event */
	const char *fault;     /* set on failure to the base or the key that is wrong */
};
