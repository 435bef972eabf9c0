/* Every event name that ptop knows on this machine, whether or not the kernel would open it. */
#pragma once

#include "events/pmus.h"

enum known_kind {
	KNOWN_HARDWARE,
	KNOWN_SOFTWARE,
	KNOWN_CACHE,
	KNOWN_PMU,
	KNOWN_VENDOR,
	KNOWN_TRACEPOINT
};

struct known_event {
	enum known_kind kind;
	char *name, *description;
	bool counts_only; /* once it has been probed */
};

typedef VECTOR(struct known_event) known_vector;

/* In the order of their kinds. `trouble` may be NULL; its message is empty, or says why there are no tracepoints. */
void known_events_collect(const struct pmus *pmus, known_vector *known, struct error *failure);

void known_event_deinit(struct known_event *event);
void known_events_deinit(known_vector *known);

/* "hardware", "tracepoint". */
const char *known_kind_name(enum known_kind kind);
