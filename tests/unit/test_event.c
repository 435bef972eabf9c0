#include "tests/unit/unit.h"

#include "events/plan.h"

static struct event parsed(const char *text)
{
	struct event event;
	struct error error;

	assert_true(event_parse(text, &event, &error));
	return event;
}

static void assert_refused(const char *text, const char *cause)
{
	event_vector events = { 0 };
	struct error error;

	assert_false(events_parse(text, &events, &error));
	assert_int_equal(error.kind, ERROR_USAGE);
	assert_contains(error.message, cause);
	vector_deinit(&events);
}

TEST(names_take_any_letter_case_modifiers_and_a_rate)
{
	const struct event event = parsed(" Cache-Misses : U @ F99 ");

	assert_string_equal(event.name, "cache-misses:u");
	assert_int_equal(event.type, PERF_TYPE_HARDWARE);
	assert_int_equal(event.config, PERF_COUNT_HW_CACHE_MISSES);
	assert_true(event.exclude_kernel && !event.exclude_user);
	assert_int_equal(event.rate.frequency, 99);
	assert_int_equal(parsed("faults@101").rate.period, 101);
	assert_int_equal(parsed("cs").config, PERF_COUNT_SW_CONTEXT_SWITCHES);
}

TEST(cache_and_raw_names_come_from_libpfm)
{
	assert_int_equal(parsed("L1-dcache-load-misses").type, PERF_TYPE_HW_CACHE);
	assert_int_equal(parsed("L1-dcache-load-misses").config, PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
	assert_int_equal(parsed("r1a8:u").type, PERF_TYPE_RAW);
	assert_int_equal(parsed("r1a8:u").config, 0x1a8);
}

TEST(each_mistake_has_its_own_message)
{
	char many[1024] = "";

	assert_refused("cache-mises", "Did you mean 'cache-misses'?");
	assert_refused("nothing-like-it", "cpu-clock");
	assert_refused("page-faults,faults", "twice");
	assert_refused("cycles@0", "rate");
	assert_refused(" , ", "empty");
	for (int i = 1; i <= MAX_EVENTS + 1; i++)
		snprintf(many + strlen(many), sizeof(many) - strlen(many), "r%x,", i);
	assert_refused(many, "limit of 32");
}

TEST(a_fixed_period_leaves_the_period_out_of_samples)
{
	const struct features features = { .has[FEATURE_KERNEL] = true };
	const struct event by_period = parsed("page-faults@101"), by_frequency = parsed("page-faults@f99");

	assert_false(plan_sampling_attr(&by_period, &features).sample_type & PERF_SAMPLE_PERIOD);
	assert_true(plan_sampling_attr(&by_frequency, &features).sample_type & PERF_SAMPLE_PERIOD);
}

TEST(attrs_ask_only_for_what_the_kernel_has_and_permits)
{
	const struct features none = { 0 };
	const struct event clock = parsed("cpu-clock@f99");
	const struct perf_event_attr sampling = plan_sampling_attr(&clock, &none), tracking = plan_tracking_attr(&none);

	assert_true(sampling.exclude_kernel && sampling.exclude_idle);
	assert_false(sampling.sample_type & PERF_SAMPLE_CGROUP);
	assert_false(sampling.read_format & READ_FORMAT_LOST);
	assert_false(tracking.build_id || tracking.cgroup || tracking.ksymbol);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(names_take_any_letter_case_modifiers_and_a_rate),
	          cmocka_unit_test(cache_and_raw_names_come_from_libpfm),
	          cmocka_unit_test(each_mistake_has_its_own_message),
	          cmocka_unit_test(a_fixed_period_leaves_the_period_out_of_samples),
	          cmocka_unit_test(attrs_ask_only_for_what_the_kernel_has_and_permits));
}
