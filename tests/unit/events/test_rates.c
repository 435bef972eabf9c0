/* Tests the periods of clocks and of hardware events against models of a target. */
#include "tests/unit/unit.h"

#include <math.h>

#include "events/open/clock_periods.h"
#include "events/period_tuning.h"
#include "src/base/clock.h"
#include "src/evlist/evlist.h"

enum {
	FREQUENCY = 997,
	SEEDS = 200
};

#define MEAN_NS (SECOND / FREQUENCY)

TEST(clocks_together_have_the_rate_that_was_asked_for)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		const size_t count = 1 + seed % MAX_CLOCKS;
		uint64_t periods_ns[MAX_CLOCKS];
		double rate = 0;

		clock_periods_draw(MEAN_NS, count, seed, periods_ns);
		for (size_t i = 0; i < count; i++)
			rate += (double)SECOND / (double)periods_ns[i];
		assert_float_equal(rate, FREQUENCY, count == 1 ? 0.032 * FREQUENCY : 0.01);
	}
}

/* A single timer with the mean period would have all its ticks in the same half of such a loop. */
TEST(a_loop_in_step_with_the_rate_has_half_the_ticks_in_its_first_half)
{
	size_t outside = 0;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		const size_t count = seed % 2 ? MAX_CLOCKS : 1;
		uint64_t periods_ns[MAX_CLOCKS];
		double ticks = 0, early = 0;

		clock_periods_draw(MEAN_NS, count, seed, periods_ns);
		for (size_t i = 0; i < count; i++) {
			for (uint64_t time_ns = periods_ns[i]; time_ns < 2 * SECOND; time_ns += periods_ns[i]) {
				ticks++;
				early += time_ns % MEAN_NS < MEAN_NS / 2;
			}
		}
		outside += fabs(early / ticks - 0.5) > 1.96 * sqrt(0.25 / ticks);
	}
	assert_in_range(outside, 0, SEEDS / 20);
}

static double samples_per_second(const struct tuning *tuning, double rate)
{
	return rate / (double)tuning->period;
}

/* Returns how often the period has changed. */
static size_t run_for(struct tuning *tuning, double rate, uint64_t seconds, uint64_t *seed)
{
	size_t changes = 0;

	for (uint64_t second = 0; second < seconds; second++) {
		const uint64_t before = tuning->period;

		tuning_update(tuning, rate * (0.85 + (double)random_below(seed, 300) / 1000), SECOND, FREQUENCY);
		changes += tuning->period != before;
	}
	return changes;
}

TEST(a_period_settles_near_the_frequency_and_then_stays)
{
	uint64_t seed = 1;

	for (uint64_t rate = 3000000; rate < 20000000000; rate *= 3) {
		struct tuning tuning = tuning_start(0, FREQUENCY);

		run_for(&tuning, (double)rate, 10, &seed);
		assert_in_range(run_for(&tuning, (double)rate, 600, &seed), 0, 1);
		assert_in_range(samples_per_second(&tuning, (double)rate), FREQUENCY / 2, FREQUENCY * 3 / 2);
		for (uint64_t divisor = 2; divisor * divisor <= tuning.period; divisor++)
			assert_true(tuning.period % divisor);
	}
}

TEST(a_period_rises_at_once_and_outlasts_a_lull)
{
	struct tuning tuning = tuning_start(0, FREQUENCY);
	uint64_t seed = 2;

	run_for(&tuning, 1e6, 60, &seed);
	run_for(&tuning, 1e9, 1, &seed);
	assert_in_range(samples_per_second(&tuning, 1e9), FREQUENCY / 2, FREQUENCY * 3 / 2);
	run_for(&tuning, 0, 10, &seed);
	assert_in_range(samples_per_second(&tuning, 1e9), FREQUENCY / 2, FREQUENCY * 2);
}

TEST(a_burst_of_cycles_after_an_idle_hour_is_no_flood)
{
	struct tuning tuning = tuning_start(3e9, FREQUENCY);
	uint64_t seed = 3;

	run_for(&tuning, 1e4, 3600, &seed);
	assert_in_range(samples_per_second(&tuning, 3e9), FREQUENCY, 4 * FREQUENCY);
}

TEST(a_larger_machine_takes_no_more_samples_than_one_of_256_cpus)
{
	for (size_t cpus = 1; cpus <= 256; cpus++)
		assert_int_equal(evlist_default_frequency(cpus), FREQUENCY);
	for (size_t cpus = 257; cpus <= 8192; cpus++)
		assert_in_range(cpus * evlist_default_frequency(cpus), 120000, 261000);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_larger_machine_takes_no_more_samples_than_one_of_256_cpus),
	          cmocka_unit_test(clocks_together_have_the_rate_that_was_asked_for),
	          cmocka_unit_test(a_loop_in_step_with_the_rate_has_half_the_ticks_in_its_first_half),
	          cmocka_unit_test(a_period_settles_near_the_frequency_and_then_stays),
	          cmocka_unit_test(a_period_rises_at_once_and_outlasts_a_lull),
	          cmocka_unit_test(a_burst_of_cycles_after_an_idle_hour_is_no_flood));
}
