/* Compares a snapshot with that of its baseline, like perf diff, and tells which changes are only noise. */
#pragma once

#include "src/profile/query/snapshot.h"

struct comparison {
	const struct snapshot *snapshot, *baseline;
	const int32_t *events; /* as filled in by diff_events */
};

/* Returns the baseline's event that counts the same as `event`, or NULL. */
const struct event *diff_find_event(const event_vector *baseline, const struct event *event);

/* Fills in the baseline's index for each of the snapshot's events, or -1. */
void diff_events(const struct snapshot *snapshot, const struct snapshot *baseline, int32_t indexes[MAX_EVENTS]);

/*
 * Fills in the deltas of `row` against `fraction` of the baseline's row `before`, which may be NULL. The rows need no
 * labels.
 */
void diff_row(const struct comparison *comparison, const struct row *row, const struct row *before, double fraction,
              struct delta *deltas);

/* Sets the delta of the zoom's total cost. */
void diff_totals(struct snapshot *snapshot, const struct snapshot *baseline);
/* Gives each call node its delta or, for CALLS_PATHS, appends the baseline's paths. */
void diff_calls(struct snapshot *snapshot, const struct snapshot *baseline);
