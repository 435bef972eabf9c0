/*
 * Chooses the period of a hardware event that was requested with a frequency.
 *
 * The kernel's own frequency mode changes the period at every tick, discards the count towards the next sample, and on
 * some CPUs gives a sample the period that follows it. Rows then show half to twice their true counts. So ptop sets a
 * fixed period, and changes it only when the counters' readings show that it is far off.
 */
#pragma once

#include <stdint.h>

/* Rates are in occurrences per second. */
struct tuning {
	uint64_t period;
	uint64_t age_ns;  /* the time that the readings so far cover */
	double peak_rate; /* the highest recent rate */
	/* The period is never set for a lower rate, so that a burst after a quiet time does not flood the rings. */
	double min_rate;
};

/* `busy_rate` is the event's rate in a thread that only spins, which is 0 for most events. */
struct tuning tuning_start(double busy_rate, uint64_t frequency);

/*
 * Updates the period from `rate`, the rate of the busiest counter since the last call. The period rises at once, and
 * falls slowly.
 */
void tuning_update(struct tuning *tuning, double rate, uint64_t elapsed_ns, uint64_t frequency);
