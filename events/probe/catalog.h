/* Lists the events that this user can measure on this machine, for --list-events and the event picker. */
#pragma once

#include "events/parse/known_events.h"
#include "events/probe/features.h"

struct catalog {
	known_vector events;
	string_vector gaps; /* sentences that say which events are missing, and why */
};

/* Only one thread at a time may call this, because it uses libpfm4. */
struct catalog *catalog_create(const struct pmus *pmus, const struct features *features);
void catalog_destroy(struct catalog *catalog);

/* Returns whether this user can measure the event here. It is meant for the `can_measure` of struct pmus. */
bool catalog_can_measure(const struct pmus *pmus, const char *name);
