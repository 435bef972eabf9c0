#include "events/open/period_tuning.h"

#include <math.h>

#include "src/base/clock.h"
#include "src/base/util.h"

#define FIRST_RATE 1e7
#define LEAST_RATE 1e6
#define LEAST_PART_OF_BUSY_RATE 0.25

/* Each change discards up to a period on every counter. */
#define TOLERANCE 1.5

/* A peak fades with the age of the run, so a wrong first guess goes quickly. It never lasts longer than this. */
#define LONGEST_MEMORY_NS (30 * SECOND)
#define SHORTEST_MEMORY_NS (20 * MILLISECOND)

/* Some PMUs take no shorter period, and x86 no longer one. */
#define LEAST_PERIOD 257
#define MOST_PERIOD 2e9

static bool is_prime(uint64_t odd)
{
	for (uint64_t divisor = 3; divisor * divisor <= odd; divisor += 2)
		if (odd % divisor == 0)
			return false;
	return true;
}

static double ideal_period(const struct tuning *tuning, uint64_t frequency)
{
	return CLAMP(fmax(tuning->peak_rate, tuning->least_rate) / (double)frequency, LEAST_PERIOD, MOST_PERIOD);
}

/* A prime has no factor in common with the length of any shorter loop. */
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
		                 .least_rate = fmax(busy_rate * LEAST_PART_OF_BUSY_RATE, LEAST_RATE) };

	tuning.period = prime_from(ideal_period(&tuning, frequency));
	return tuning;
}

void tuning_update(struct tuning *tuning, double rate, uint64_t elapsed_ns, uint64_t frequency)
{
	const double memory_ns = (double)CLAMP(tuning->age_ns, SHORTEST_MEMORY_NS, LONGEST_MEMORY_NS);

	tuning->age_ns += elapsed_ns;
	tuning->peak_rate = fmax(rate, tuning->peak_rate * memory_ns / (memory_ns + (double)elapsed_ns));

	const double ideal = ideal_period(tuning, frequency), period = (double)tuning->period;
	if (ideal > period * TOLERANCE || ideal < period / TOLERANCE)
		tuning->period = prime_from(ideal);
}
