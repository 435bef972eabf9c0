/* Tests scaling for multiplexing, and the values and warnings of metrics. Each sample has a period of 10. */
#include "tests/unit/profile/fixture.h"

#include <math.h>

enum {
	CYCLES,
	INSTRUCTIONS
};

/* Opens an event with the next id. */
static void open_event(struct fixture *fixture, const char *text)
{
	struct error error;

	assert_true(events_parse(&(struct pmus){ 0 }, text, &fixture->events, &error));
	fixture->events.items[fixture->events.count - 1].id = (uint32_t)fixture->events.count - 1;
	if (!fixture->metrics.count)
		metrics_add_builtins(&fixture->metrics);
	metrics_bind(&fixture->metrics, &(struct pmus){ 0 }, &fixture->events);
	timeline_set_events(&fixture->profile.store.timeline, events_mask(&fixture->events));
}

static void open_from_the_start(struct fixture *fixture, const char *text)
{
	open_event(fixture, text);
	fixture->profile.store.timeline.steady_events = fixture->profile.store.timeline.open_events;
}

static struct histogram_entry *count(struct fixture *fixture, uint64_t time_ns, uint16_t cpu, uint8_t event,
                                     uint64_t samples)
{
	struct histogram_entry *const entry = sampled(fixture, time_ns, time_ns, SHELL, samples);

	entry->key.cpu = cpu;
	entry->key.event = event;
	return entry;
}

static void count_both(struct fixture *fixture, uint16_t cpu, uint64_t instructions, uint64_t cycles)
{
	count(fixture, 10, cpu, INSTRUCTIONS, instructions);
	count(fixture, 10, cpu, CYCLES, cycles);
}

static const struct row *row_of_cpu(struct fixture *fixture, int64_t cpu)
{
	ask(fixture, (struct query){ .keys = BIT(KEY_CPU) }, 0);
	vector_for_each(row, &fixture->snapshot->rows)
		if (row->labels[FIELD_CPU].number == cpu)
			return row;
	fail_msg("CPU %d has no row", (int)cpu);
	abort();
}

static struct estimate ratio_of_cpu(struct fixture *fixture, int64_t cpu)
{
	return *row_of_cpu(fixture, cpu)->metrics;
}

static void close_with(struct fixture *fixture, uint64_t until_ns, struct readings *readings)
{
	fixture->batch.complete_ns = until_ns;
	ingest_advance(&fixture->profile.ingest, &fixture->batch);
	timeline_close(&fixture->profile.store.timeline, until_ns, readings, &(cpu_load_vector){ 0 });
	readings_restart(readings);
}

FIXTURE_TEST(a_ratio_has_the_error_of_its_two_counts)
{
	open_from_the_start(fixture, "instructions@10");
	count_both(fixture, 0, 800, 400);
	assert_float_equal(ratio_of_cpu(fixture, 0).value, 2, 1e-9);
	assert_float_equal(ratio_of_cpu(fixture, 0).error, 1.96 * 2 * sqrt(1.0 / 800 + 1.0 / 400), 1e-3);
	assert_float_equal(fixture->snapshot->metrics.items->whole.value, 2, 1e-9);
}

FIXTURE_TEST(too_few_samples_leave_a_ratio_blank_and_200_always_suffice)
{
	open_from_the_start(fixture, "instructions@10");
	count_both(fixture, 0, 29, 5000);
	count_both(fixture, 1, 30, 30);
	count_both(fixture, 2, 100, 100);
	count(fixture, 10, 2, CYCLES, 1)->weight = (struct weight){ 1, 100000, 1e10 };
	count_both(fixture, 3, 200, 199);
	count(fixture, 10, 3, CYCLES, 1)->weight = (struct weight){ 1, 100000, 1e10 };
	count(fixture, 10, 4, CYCLES, 5000);
	assert_true(isnan(ratio_of_cpu(fixture, 0).value));
	assert_false(isnan(ratio_of_cpu(fixture, 1).value));
	assert_true(isnan(ratio_of_cpu(fixture, 2).value));
	assert_false(isnan(ratio_of_cpu(fixture, 3).value));
	assert_true(isnan(ratio_of_cpu(fixture, 4).value));
}

FIXTURE_TEST(only_what_is_bad_beyond_its_error_is_called_so)
{
	open_from_the_start(fixture, "instructions@10");
	count_both(fixture, 0, 3000, 10000);
	count_both(fixture, 1, 30, 100);
	count_both(fixture, 2, 60, 100);
	assert_int_equal(ratio_of_cpu(fixture, 0).verdict, VERDICT_BAD);
	assert_int_equal(ratio_of_cpu(fixture, 1).verdict, VERDICT_POOR);
	assert_int_equal(ratio_of_cpu(fixture, 2).verdict, VERDICT_FINE);
}

FIXTURE_TEST(rows_without_a_value_sort_last_in_both_directions)
{
	open_from_the_start(fixture, "instructions@10");
	count_both(fixture, 0, 100, 100);
	count_both(fixture, 1, 1, 9000);
	count_both(fixture, 2, 300, 100);
	for (int inverted = 0; inverted < 2; inverted++) {
		const struct query query = { .keys = BIT(KEY_CPU), .order = { BY_METRIC, 0, inverted } };
		const struct row *const rows = ask(fixture, query, 0)->rows.items;

		assert_int_equal(rows[0].labels[FIELD_CPU].number, inverted ? 0 : 2);
		assert_int_equal(rows[2].labels[FIELD_CPU].number, 1);
	}
}

FIXTURE_TEST(each_cpu_is_scaled_for_its_own_multiplexing)
{
	struct readings readings = { 0 };

	count(fixture, 10, 0, CYCLES, 100);
	count(fixture, 10, 1, CYCLES, 100);
	readings_add(&readings, 0, CYCLES, &(struct reading){ 1000, SECOND, SECOND });
	readings_add(&readings, 1, CYCLES, &(struct reading){ 1000, SECOND, SECOND / 4 });
	close_with(fixture, SECOND, &readings);
	assert_int_equal(row_of_cpu(fixture, 0)->tallies->count, 1000);
	assert_int_equal(row_of_cpu(fixture, 1)->tallies->count, 4000);
	readings_deinit(&readings);
}

/*
 * The event has a counter for 10 ms in every 50. The counters are read 2 ms late, so its samples start one slice after
 * its reading does.
 */
FIXTURE_TEST(slices_as_short_as_a_multiplexing_interval_add_up_correctly)
{
	const uint64_t step_ns = 10 * MILLISECOND;
	struct readings readings = { 0 };

	for (uint64_t slice = 0; slice < 400; slice++) {
		const uint64_t running_ms = slice % 5 == 3 ? 2 : slice % 5 == 4 ? 8 : 0;

		if (slice % 5 == 4)
			count(fixture, slice * step_ns + 1, 0, CYCLES, 100);
		readings_add(&readings, 0, CYCLES,
		             &(struct reading){ .enabled_ns = step_ns, .running_ns = running_ms * MILLISECOND });
		close_with(fixture, (slice + 1) * step_ns, &readings);
	}
	assert_in_range(row_of_cpu(fixture, 0)->tallies->count, 0.95 * 400000, 1.05 * 400000);
	readings_deinit(&readings);
}

FIXTURE_TEST(an_event_that_never_gets_a_counter_is_a_notice)
{
	close_at(fixture, SECOND, (struct reading){ .enabled_ns = SECOND });
	assert_true(has_notice(ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0), NOTICE_NOT_COUNTED));
	assert_float_equal(fixture->snapshot->events.items->coverage, 0, 0);
}

FIXTURE_TEST(a_younger_event_is_compared_over_its_own_time)
{
	count(fixture, 10, 0, CYCLES, 9000);
	close_at(fixture, 3 * SECOND, (struct reading){ 0 });
	open_event(fixture, "instructions@10");
	count(fixture, 3 * SECOND + 1, 0, INSTRUCTIONS, 7); /* in the slice during which the event was opened */
	close_at(fixture, 4 * SECOND, (struct reading){ 0 });
	count(fixture, 4 * SECOND + 1, 0, CYCLES, 1000);
	count(fixture, 4 * SECOND + 1, 0, INSTRUCTIONS, 2000);
	assert_float_equal(ratio_of_cpu(fixture, 0).value, 2, 1e-9);

	const struct event_summary *const events = fixture->snapshot->events.items;
	assert_float_equal(summary_rate(&events[CYCLES], events[CYCLES].total.count), 100000 / 5.0, 1e-3);
	assert_float_equal(summary_rate(&events[INSTRUCTIONS], events[INSTRUCTIONS].total.count), 20000, 1e-3);
	assert_float_equal(events[INSTRUCTIONS].coverage, 0.2, 1e-6);
}

FIXTURE_TEST(a_new_event_inherits_nothing_from_the_last_with_its_id)
{
	open_from_the_start(fixture, "instructions@10");
	count_both(fixture, 0, 500, 500);
	close_at(fixture, SECOND, (struct reading){ 0 });
	fixture->events.count--;
	timeline_set_events(&fixture->profile.store.timeline, events_mask(&fixture->events));
	open_event(fixture, "cache-misses@10");
	assert_int_equal(
		ask(fixture, (struct query){ .keys = BIT(KEY_CPU), .sort_event = 5 }, 0)->events.items[1].total.samples,
		0);
	assert_int_equal(fixture->snapshot->query.sort_event, CYCLES);
}

static void assert_doubt(struct fixture *fixture, const char *reason)
{
	const struct metric_summary *const ipc = ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0)->metrics.items;

	assert_int_equal(has_notice(fixture->snapshot, NOTICE_UNRELIABLE), reason != NULL);
	assert_int_equal(ipc->unreliable_reason != NULL, reason != NULL);
	if (reason && ipc->unreliable_reason)
		assert_contains(ipc->unreliable_reason, reason);
}

FIXTURE_TEST(samples_that_match_their_counter_leave_a_ratio_reliable)
{
	open_from_the_start(fixture, "instructions@10");
	count_both(fixture, 0, 1000, 1000);
	lose(fixture, 1, (struct losses){ .lost = 10 });
	close_at(fixture, SECOND, (struct reading){ .count = 10500 });
	assert_doubt(fixture, NULL);
}

FIXTURE_TEST(samples_that_fall_short_of_their_counter_make_a_ratio_unreliable)
{
	open_from_the_start(fixture, "instructions@10");
	count_both(fixture, 0, 1000, 1000);
	close_at(fixture, SECOND, (struct reading){ .count = 12500 });
	assert_doubt(fixture, "cycles stand for 80%");
}

FIXTURE_TEST(lost_samples_make_a_ratio_unreliable)
{
	open_from_the_start(fixture, "instructions@10");
	count_both(fixture, 0, 450, 450);
	lose(fixture, 1, (struct losses){ .lost = 100 });
	assert_doubt(fixture, "10% of the samples");
}

FIXTURE_TEST(only_throttling_of_its_own_events_makes_a_ratio_unreliable)
{
	open_from_the_start(fixture, "instructions@10");
	open_from_the_start(fixture, "r1@10");
	lose(fixture, 1, (struct losses){ .throttled = 1, .throttles[2] = 1 });
	assert_doubt(fixture, NULL);
	fixture->events.items[INSTRUCTIONS].group = fixture->events.items[2].group = 1;
	assert_doubt(fixture, "throttled instructions");
}

FIXTURE_TEST(at_a_frequency_a_little_throttling_does_no_harm)
{
	open_from_the_start(fixture, "instructions@f1000");
	count_both(fixture, 0, 1000, 1000);
	lose(fixture, 1, (struct losses){ .throttled = 1, .throttles[INSTRUCTIONS] = 1 });
	assert_doubt(fixture, NULL);
	fixture->profile.store.timeline.slices.items->stats.losses.throttles[INSTRUCTIONS] = 100;
	assert_doubt(fixture, "throttled instructions");
}

FIXTURE_TEST(faults_for_each_millisecond_mean_nothing_by_code)
{
	open_from_the_start(fixture, "cpu-clock@10");
	open_from_the_start(fixture, "page-faults@1");
	count(fixture, 10, 0, 1, 1000);
	assert_false(ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0)->metrics.items->is_for_rows);
	assert_false(ask(fixture, (struct query){ .keys = BIT(KEY_THREAD), .zoom.kernel_only = true }, 0)
	                     ->metrics.items->is_for_rows);

	/* At a period of 1, no samples are no faults. */
	assert_true(ratio_of_cpu(fixture, 0).value == 0);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_ratio_has_the_error_of_its_two_counts),
	          cmocka_unit_test(too_few_samples_leave_a_ratio_blank_and_200_always_suffice),
	          cmocka_unit_test(only_what_is_bad_beyond_its_error_is_called_so),
	          cmocka_unit_test(rows_without_a_value_sort_last_in_both_directions),
	          cmocka_unit_test(each_cpu_is_scaled_for_its_own_multiplexing),
	          cmocka_unit_test(slices_as_short_as_a_multiplexing_interval_add_up_correctly),
	          cmocka_unit_test(an_event_that_never_gets_a_counter_is_a_notice),
	          cmocka_unit_test(a_younger_event_is_compared_over_its_own_time),
	          cmocka_unit_test(a_new_event_inherits_nothing_from_the_last_with_its_id),
	          cmocka_unit_test(samples_that_match_their_counter_leave_a_ratio_reliable),
	          cmocka_unit_test(samples_that_fall_short_of_their_counter_make_a_ratio_unreliable),
	          cmocka_unit_test(lost_samples_make_a_ratio_unreliable),
	          cmocka_unit_test(only_throttling_of_its_own_events_makes_a_ratio_unreliable),
	          cmocka_unit_test(at_a_frequency_a_little_throttling_does_no_harm),
	          cmocka_unit_test(faults_for_each_millisecond_mean_nothing_by_code));
}
