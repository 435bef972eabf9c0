#include "events/period_tuning.h"

#include <math.h>

#include "src/base/clock.h"
#include "src/base/util.h"

#define FIRST_RATE 1e7
#define MIN_RATE 1e6
#define MIN_FRACTION_OF_BUSY_RATE 0.25

/* How far off a period may be before it is changed. Each change discards up to a period on every counter. */
#define TOLERANCE 1.5

/* The peak rate decays over the age of the run, within these bounds, so a wrong first guess fades quickly. */
#define MAX_DECAY_NS (30 * SECOND)
#define MIN_DECAY_NS (20 * MILLISECOND)

/* Some PMUs accept no shorter period, and x86 accepts no longer period. */
#define MIN_PERIOD 257
#define MAX_PERIOD 2e9

static bool is_prime(uint64_t odd)
{
	for (uint64_t divisor = 3; divisor * divisor <= odd; divisor += 2)
		if (odd % divisor == 0)
			return false;
	return true;
}

static double ideal_period(const struct tuning *tuning, uint64_t frequency)
{
	return CLAMP(fmax(tuning->peak_rate, tuning->min_rate) / (double)frequency, MIN_PERIOD, MAX_PERIOD);
}

/* Returns the first odd prime from `least` on. A prime period shares no factor with the length of a shorter loop. */
static uint64_t prime_from(double least)
{
	uint64_t number = (uint64_t)least | 1;

	while (!is_prime(number))
		number += 2;
	return number;
}

struct tuning tuning_start(double busy_rate, uint64_t frequency)
{
	struct tuning tuning = { .peak_rate = fmax(busy_rate, FIRST_RATE),
		                 .min_rate = fmax(busy_rate * MIN_FRACTION_OF_BUSY_RATE, MIN_RATE) };

	tuning.period = prime_from(ideal_period(&tuning, frequency));
	return tuning;
}

void tuning_update(struct tuning *tuning, double rate, uint64_t elapsed_ns, uint64_t frequency)
{
	const double decay_ns = (double)CLAMP(tuning->age_ns, MIN_DECAY_NS, MAX_DECAY_NS);

	tuning->age_ns += elapsed_ns;
	tuning->peak_rate = fmax(rate, tuning->peak_rate * decay_ns / (decay_ns + (double)elapsed_ns));

	const double ideal = ideal_period(tuning, frequency), period = (double)tuning->period;
	if (ideal > period * TOLERANCE || ideal < period / TOLERANCE)
		tuning->period = prime_from(ideal);
}
