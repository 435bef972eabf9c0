/* Sets figures beside those of a baseline. */
#pragma once

#include "src/profile/snapshot.h"

struct comparison {
	const struct snapshot *snapshot, *baseline;
	const int32_t *events; /* as compare_events gives them */
};

/* The event of the baseline's that counts what this one does; NULL if it has none. */
const struct event *compare_find_event(const event_vector *baseline, const struct event *event);

/* The baseline's place for each of our events, or -1. */
void compare_events(const struct snapshot *snapshot, const struct snapshot *baseline, int32_t places[MAX_EVENTS]);

/* Fills in the shifts of a row against this part of another, which may be NULL. Both need only their figures. */
void compare_row(const struct comparison *comparison, const struct row *row, const struct row *before, double part,
                 struct shift *shifts);

/* Sets the cost of the whole. */
void compare_totals(struct snapshot *snapshot, const struct snapshot *baseline);
/* Gives each node its shift. */
void compare_calls(struct snapshot *snapshot, const struct snapshot *baseline);
