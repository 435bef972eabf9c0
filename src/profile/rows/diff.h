/* Sets figures beside those of a baseline. */
#pragma once

#include "src/profile/query/snapshot.h"

struct comparison {
	const struct snapshot *snapshot, *baseline;
	const int32_t *events; /* as diff_events gives them */
};

/* The event of the baseline's that counts what this one does; NULL if it has none. */
const struct event *diff_find_event(const event_vector *baseline, const struct event *event);

/* The baseline's place for each of our events, or -1. */
void diff_events(const struct snapshot *snapshot, const struct snapshot *baseline, int32_t places[MAX_EVENTS]);

/* Fills in the deltas of a row against this part of another, which may be NULL. Both need only their figures. */
void diff_row(const struct comparison *comparison, const struct row *row, const struct row *before, double part,
              struct delta *deltas);

/* Sets the cost of the whole. */
void diff_totals(struct snapshot *snapshot, const struct snapshot *baseline);
/* Gives each node its delta. */
void diff_calls(struct snapshot *snapshot, const struct snapshot *baseline);
