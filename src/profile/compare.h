/* Sets a snapshot beside that of its baseline. */
#pragma once

#include "src/profile/snapshot.h"

/* The event of the baseline's that counts what this one does; NULL if it has none. */
const struct event *compare_find_event(const event_vector *baseline, const struct event *event);

/* Gives each row and node its shifts, and adds the rows that have vanished. */
void compare_snapshots(struct snapshot *snapshot, const struct snapshot *baseline);
