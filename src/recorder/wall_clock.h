/*
 * Samples have the times of CLOCK_MONOTONIC, which stands still in a suspend and is never set. This module keeps the
 * time of day that goes with them, and tells when and why that has jumped.
 */
#pragma once

#include "src/profile/archive/history.h"

/* The clocks at one moment. */
struct clock_reading {
	uint64_t monotonic_ns, boot_ns, real_ns;
};

struct wall_clock {
	struct clock_reading seen; /* as of the last jump */
	uint64_t offset_ns;        /* CLOCK_REALTIME minus CLOCK_MONOTONIC, for the interval that is being recorded */
	uint64_t jump_ns;          /* when a jump was seen that `offset_ns` does not have yet; 0 for none */
	uint64_t slept_ns;         /* how much of that was a suspend */
	struct clock_reading trusted; /* from before the clock was last set */
	uint64_t set_ns;              /* when that was, on CLOCK_BOOTTIME; 0 for never */
};

struct clock_reading wall_clock_read(void);
void wall_clock_init(struct wall_clock *clock, struct clock_reading now);

/* Call this about once a second. Returns whether the time of day has jumped, so that the interval should end now. */
bool wall_clock_poll(struct wall_clock *clock, struct clock_reading now);

/* Call this between intervals. If the one that has ended had a jump, changes the offset and adds the marks. */
void wall_clock_advance(struct wall_clock *clock, uint64_t end_ns, mark_vector *marks);

/*
 * Returns the time of day by which files have aged. A clock that is set forward is believed only after `doubt_ns`, as a
 * wrong one would remove them all.
 */
uint64_t wall_clock_for_ages(const struct wall_clock *clock, struct clock_reading now, uint64_t doubt_ns);
