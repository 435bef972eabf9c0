/*
 * The periods of the timers behind cpu-clock and task-clock.
 *
 * One timer of a fixed period locks in with its target. A loop may have the same period, and the timer's interrupt
 * also fires those of the target's timers that are within their slack, so that a thread that naps wakes in step with
 * the samples. Several timers with unrelated periods together behave like one that fires at random.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	MAX_CLOCKS = 8,
	/* A tick that is due while a thread is being woken is missed, or lands in the code that runs first. */
	WAKEUP_SKID_NS = 3000,
	MIN_CLOCK_PERIOD_NS = 10000 /* the kernel's timer never fires sooner, whatever period it is given */
};

/*
 * Draws the periods of `count` timers, in nanoseconds. Several have together the rate of one with the period `mean_ns`.
 * A lone one is a few percent off that. The same seed gives the same periods.
 */
void clock_periods_draw(uint64_t mean_ns, size_t count, uint64_t seed, uint64_t periods_ns[]);
