/* A reading is what read() reports of a counter, in the same layout, or the difference between two such reports. */
#pragma once

#include <stdint.h>

struct reading {
	uint64_t count;
	/* Running time is below enabled time if the event was multiplexed. Both are 0 if it never can be. */
	uint64_t enabled_ns, running_ns;
};

static inline void reading_add(struct reading *sum, const struct reading *more)
{
	sum->count += more->count;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
}
