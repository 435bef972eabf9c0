/* Lists every event name that ptop knows on this machine, whether or not the kernel would open the event. */
#pragma once

#include "events/pmus.h"

enum known_kind {
	KNOWN_HARDWARE,
	KNOWN_SOFTWARE,
	KNOWN_CACHE,
	KNOWN_PMU,
	KNOWN_TRACE,
	KNOWN_VENDOR,
	KNOWN_TRACEPOINT
};

struct known_event {
	enum known_kind kind;
	char *name, *description;
	bool counts_only; /* set only in a catalog, which probes the events */
};

typedef VECTOR(struct known_event) known_vector;

/*
 * Appends the known events, grouped by kind. `failure` may be NULL; otherwise its message says why there are no
 * tracepoints, or is empty.
 */
void known_events_collect(const struct pmus *pmus, known_vector *known, struct error *failure);

void known_event_deinit(struct known_event *event);
void known_events_deinit(known_vector *known);

/* Returns a name such as "hardware" or "tracepoint". */
const char *known_kind_name(enum known_kind kind);
