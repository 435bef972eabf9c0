/*
 * Chooses the period of a hardware event that was asked for at a frequency.
 *
 * The kernel's own frequency mode changes the period at every tick, discards what was counted towards the next sample,
 * and on some CPUs gives a sample the period that follows it. Rows then read half to twice their counts. So ptop sets
 * a fixed period, and changes it only when the counters' readings show that it is far off.
 */
#pragma once

#include <stdint.h>

/* Rates are occurrences a second. */
struct tuning {
	uint64_t period;
	uint64_t age_ns;   /* that the readings so far cover */
	double peak_rate;  /* the highest lately */
	double least_rate; /* that the period is ever set for, so that a burst after a lull brings no flood of samples
	                    */
};

/* `busy_rate` is what a thread that only spins has, which is 0 for most events. */
struct tuning tuning_start(double busy_rate, uint64_t frequency);

/* Takes the rate on the busiest counter since the last call. The period rises at once, and falls slowly. */
void tuning_update(struct tuning *tuning, double rate, uint64_t elapsed_ns, uint64_t frequency);
