/* What this machine lets this user measure, for --list-events and the event picker. */
#pragma once

#include "events/parse/known_events.h"
#include "events/probe/features.h"

struct catalog {
	known_vector events;
	string_vector gaps; /* what is missing from the list, and why */
};

/* It uses libpfm4, which one thread at a time may. */
struct catalog *catalog_create(const struct pmus *pmus, const struct features *features);
void catalog_destroy(struct catalog *catalog);
