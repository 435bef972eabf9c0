#include "events/open/clock_periods.h"

#include <math.h>

#include "src/base/hash.h"

#define SINGLE_TIMER_MIN_OFFSET 0.01
#define SINGLE_TIMER_MAX_OFFSET 0.03
#define RATE_SPREAD 0.3

/* Returns a pseudo-random number from 0 to 1. */
static double draw(uint64_t seed, uint64_t number)
{
	return (double)(hash_word(seed, number) >> 11) * 0x1p-53;
}

static uint64_t period_of(double nanoseconds)
{
	return (uint64_t)fmin(nanoseconds + 0.5, 0x1p62);
}

void clock_periods_draw(uint64_t mean_ns, size_t count, uint64_t seed, uint64_t periods_ns[])
{
	double rates[MAX_CLOCKS], sum = 0;

	if (count == 1) {
		const double offset =
			SINGLE_TIMER_MIN_OFFSET + (SINGLE_TIMER_MAX_OFFSET - SINGLE_TIMER_MIN_OFFSET) * draw(seed, 0);

		periods_ns[0] = period_of((double)mean_ns * (draw(seed, 1) < 0.5 ? 1 - offset : 1 + offset));
		return;
	}
	/* Each timer draws from its own part of the range, so that the timers drift apart from the start. */
	for (size_t i = 0; i < count; i++)
		sum += rates[i] = 1 - RATE_SPREAD + 2 * RATE_SPREAD * ((double)i + draw(seed, i)) / (double)count;
	for (size_t i = 0; i < count; i++)
		periods_ns[i] = period_of((double)mean_ns * sum / rates[i]);
}
