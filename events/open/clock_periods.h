/*
 * Chooses the periods of the timers behind cpu-clock and task-clock.
 *
 * A single timer with a fixed period synchronizes with its target. A loop may have the same period. The timer's
 * interrupt also fires any of the target's timers that are within their slack, so a thread that sleeps briefly wakes in
 * step with the samples. Several timers with unrelated periods together behave like one that fires at random.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	MAX_CLOCKS = 8,
	/* A tick that is due during a thread's wake-up is missed, or lands in the code that runs first. */
	WAKEUP_SKID_NS = 3000
};

/*
 * Draws the periods of `count` timers, in nanoseconds. Several timers together have the rate of one timer with the
 * period `mean_ns`. A single timer is a few percent off that rate. The same seed gives the same periods.
 */
void clock_periods_draw(uint64_t mean_ns, size_t count, uint64_t seed, uint64_t periods_ns[]);
