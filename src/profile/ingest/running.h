/* Follows how many of the target's threads are running, for the event wall. Only the collector uses this module. */
#pragma once

#include "src/profile/resolve/resolver.h"

/* A zeroed struct has no running threads. */
struct running {
	id_vector tids; /* by CPU: the target's thread that runs there, or 0 */
	uint32_t count;
};

void running_deinit(struct running *running);

/*
 * Applies a switch record or a clock sample, in time order. A sample finds the threads that have run since before the
 * first record. Returns the number of running threads if the entry's is one of them, and otherwise 0.
 */
uint32_t running_apply_entry(struct running *running, struct resolver *resolver, const struct histogram_entry *entry);

void running_apply_sideband(struct running *running, const struct sideband_record *sideband);
