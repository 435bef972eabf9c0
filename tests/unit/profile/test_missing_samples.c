/* Tests what no sample accounts for: lost samples, what per-thread counters miss, and the idle loop. */
#include "tests/unit/profile/fixture.h"

#include <math.h>

#include "src/profile/resolve/idle.h"

static const struct snapshot *window(struct fixture *fixture, uint64_t from_second, uint64_t to_second)
{
	snapshot_destroy(fixture->snapshot);
	return fixture->snapshot = query_run(&fixture->profile, NULL, &(struct query){ .keys = KEYS_SYMBOL },
	                                     (struct span){ from_second * SECOND, to_second * SECOND });
}

static const struct row *row_named(const struct snapshot *snapshot, const char *dso_name)
{
	vector_for_each(row, &snapshot->rows)
		if (strcmp(row->labels[FIELD_DSO].text, dso_name) == 0)
			return row;
	return NULL;
}

FIXTURE_TEST(losses_are_spread_over_the_time_in_which_the_ring_was_full)
{
	static const uint64_t expected[] = { 0, 500, 1000, 250, 0 };

	sample_batch_add_losses(&fixture->batch, (struct span){ 1500 * MILLISECOND, 3250 * MILLISECOND },
	                        &(struct losses){ .lost = 1750 });
	close_at(fixture, 5 * SECOND, (struct reading){ 0 });
	for (uint64_t second = 0; second < ARRAY_SIZE(expected); second++)
		assert_float_equal(window(fixture, second, second + 1)->losses.lost, expected[second], 1);
	assert_int_equal(window(fixture, 0, 5)->losses.lost, 1750);
}

/* Gives the shell samples for 6,000 cycles, while its counters read `counted`. */
static const struct snapshot *count_for_tasks(struct fixture *fixture, uint64_t counted, uint64_t partial_periods)
{
	struct readings readings = { .events = { { .count = counted } }, .partial_periods = { partial_periods } };

	fixture->profile.store.config.counters.follows_tasks = true;
	sampled(fixture, 10, 20, SHELL, 600);
	fixture->batch.complete_ns = 5 * SECOND;
	ingest_advance(&fixture->profile.ingest, &fixture->batch);
	profile_close(&fixture->profile, 5 * SECOND,
	              &(struct closing){ .readings = &readings, .load = &(cpu_load_vector){ 0 }, .is_in_step = true });
	return window(fixture, 0, 5);
}

FIXTURE_TEST(what_was_counted_in_periods_that_never_ended_is_a_row_and_may_be_any_other_rows)
{
	const struct snapshot *const snapshot = count_for_tasks(fixture, 10000, 4000);

	assert_int_equal(snapshot->events.items->total.count, 10000);
	assert_float_equal(row_named(snapshot, "[unsampled]")->percent, 40, 0.01);
	assert_true(row_named(snapshot, "[sh]")->percent + row_named(snapshot, "[sh]")->error >= 100);
}

FIXTURE_TEST(what_no_counter_can_have_held_back_widens_no_error)
{
	const struct snapshot *const snapshot = count_for_tasks(fixture, 10000, 10);

	assert_float_equal(row_named(snapshot, "[unsampled]")->percent, 40, 0.01);
	assert_float_equal(row_named(snapshot, "[sh]")->error, 196 * sqrt(0.6 * 0.4 / 1000), 0.2);
}

FIXTURE_TEST(a_remainder_of_one_period_is_no_row)
{
	assert_null(row_named(count_for_tasks(fixture, 6009, 10), "[unsampled]"));
}

TEST(wakeups_widen_the_error_of_a_share_by_no_more_than_it_can_have_gained)
{
	const struct snapshot snapshot = { .effective_samples = 1e9, .skid_percent = 10 };

	assert_float_equal(share_error(&snapshot, 30), 10, 0.01);
	assert_float_equal(share_error(&snapshot, 2), 2, 0.01);
	assert_float_equal(share_error(&snapshot, 100), 0, 0.01);
}

TEST(the_idle_loop_is_told_from_the_interrupts_that_it_serves)
{
	static const char *const idle[] = { "pv_native_safe_halt",
		                            "intel_idle",
		                            "cpuidle_enter_state",
		                            "cpu_do_idle",
		                            "poll_idle",
		                            "mwait_idle",
		                            "acpi_processor_ffh_cstate_enter" };
	static const char *const busy[] = { "handle_softirqs", "udp_rcv", "select_idle_sibling", "available_idle_cpu" };

	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		assert_true(function_is_idle(idle[i]));
	for (size_t i = 0; i < ARRAY_SIZE(busy); i++)
		assert_false(function_is_idle(busy[i]));
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(losses_are_spread_over_the_time_in_which_the_ring_was_full),
	          cmocka_unit_test(what_was_counted_in_periods_that_never_ended_is_a_row_and_may_be_any_other_rows),
	          cmocka_unit_test(what_no_counter_can_have_held_back_widens_no_error),
	          cmocka_unit_test(a_remainder_of_one_period_is_no_row),
	          cmocka_unit_test(wakeups_widen_the_error_of_a_share_by_no_more_than_it_can_have_gained),
	          cmocka_unit_test(the_idle_loop_is_told_from_the_interrupts_that_it_serves));
}
