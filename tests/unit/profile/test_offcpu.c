/* Tests how context-switch records become off-CPU time and time spent waiting for a CPU. */
#include "tests/unit/profile/fixture.h"

enum {
	BLOCKED = 1, /* the ids and indexes of the two events */
	QUEUED,
	SECONDS = 5
};

static void measure_waits(struct fixture *fixture)
{
	struct error error;

	assert_true(events_parse(&(struct pmus){ 0 }, "off-cpu,cpu-wait", &fixture->events, &error));
	for (uint32_t id = 0; id < fixture->events.count; id++)
		fixture->events.items[id].id = id;
	timeline_init(&fixture->profile.store.timeline, SECOND, events_mask(&fixture->events));
}

static void switched(struct fixture *fixture, uint64_t time_ns, enum entry_kind kind)
{
	sampled(fixture, time_ns, time_ns, SHELL, 1)->kind = kind;
	fixture->batch.is_ordered = true;
}

static uint64_t total_in(struct fixture *fixture, uint64_t second, size_t event)
{
	snapshot_destroy(fixture->snapshot);
	fixture->snapshot = query_run(&fixture->profile, NULL, &(struct query){ .keys = BIT(KEY_WAIT) },
	                              (struct span){ second * SECOND, (second + 1) * SECOND });
	return fixture->snapshot->events.items[event].total.count;
}

FIXTURE_TEST(each_slice_has_exactly_the_part_of_each_wait_that_lies_in_it)
{
	uint64_t truth[SECONDS][QUEUED + 1] = { { 0 } }, seed = 1;

	measure_waits(fixture);
	for (uint64_t time_ms = 1; time_ms < SECONDS * UINT64_C(1000); time_ms += 1 + random_below(&seed, 40)) {
		const size_t event = BLOCKED + random_below(&seed, 2);
		const uint64_t end_ms = time_ms + 1 + random_below(&seed, random_below(&seed, 20) ? 30 : 2500);

		switched(fixture, end_ms * MILLISECOND, ENTRY_RESUMES); /* another CPU's records may come first */
		switched(fixture, time_ms * MILLISECOND, event == BLOCKED ? ENTRY_BLOCKS : ENTRY_IS_PREEMPTED);
		for (; time_ms < end_ms; time_ms++)
			if (time_ms / 1000 < SECONDS)
				truth[time_ms / 1000][event] += MILLISECOND;
	}
	for (uint64_t second = 0; second < SECONDS; second++) {
		close_at(fixture, (second + 1) * SECOND, (struct reading){ 0 });
		assert_int_equal(total_in(fixture, second, BLOCKED), truth[second][BLOCKED]);
		assert_int_equal(total_in(fixture, second, QUEUED), truth[second][QUEUED]);
	}
}

FIXTURE_TEST(a_thread_that_has_been_woken_waits_for_a_cpu)
{
	measure_waits(fixture);
	switched(fixture, 100, ENTRY_BLOCKS);
	switched(fixture, 300, ENTRY_IS_WOKEN);
	switched(fixture, SECOND + 500, ENTRY_RESUMES);
	close_at(fixture, SECOND, (struct reading){ 0 });
	close_at(fixture, 2 * SECOND, (struct reading){ 0 });
	assert_int_equal(total_in(fixture, 0, BLOCKED), 200);
	assert_int_equal(total_in(fixture, 0, QUEUED), SECOND - 300);
	assert_int_equal(total_in(fixture, 1, QUEUED), 500);
}

static void read_run_delay(struct fixture *fixture, uint64_t time_ns, uint64_t delay_ns)
{
	switched(fixture, time_ns, ENTRY_RUN_DELAY);
	fixture->batch.entries.items[fixture->batch.entries.count - 1].weight.sum = delay_ns;
}

FIXTURE_TEST(without_wakeups_the_run_delay_that_no_preemption_explains_is_taken_from_the_blocked_time)
{
	static const uint64_t blocked_ns[] = { 5000, 100, 3000 };

	measure_waits(fixture);
	fixture->profile.store.config.counters.lacks_wakeups = true;
	read_run_delay(fixture, 10, 70000);
	for (size_t i = 0; i < ARRAY_SIZE(blocked_ns); i++) {
		switched(fixture, (i + 1) * 10000, ENTRY_BLOCKS);
		switched(fixture, (i + 1) * 10000 + blocked_ns[i], ENTRY_RESUMES);
	}
	switched(fixture, 50000, ENTRY_IS_PREEMPTED);
	switched(fixture, 50400, ENTRY_RESUMES);
	read_run_delay(fixture, 60000, 70000 + 400 + 2500);
	close_at(fixture, SECOND, (struct reading){ 0 });
	assert_int_equal(total_in(fixture, 0, QUEUED), 400 + 2500);
	assert_int_equal(total_in(fixture, 0, BLOCKED), 8100 - 2500);
}

FIXTURE_TEST(a_wait_ends_where_its_end_may_have_been_lost)
{
	measure_waits(fixture);
	switched(fixture, 100, ENTRY_BLOCKS);
	sample_batch_add_switch_gap(&fixture->batch, (struct span){ 300, 600 }, true);
	switched(fixture, 500, ENTRY_BLOCKS);
	switched(fixture, 900, ENTRY_RESUMES);
	close_at(fixture, SECOND, (struct reading){ 0 });
	assert_int_equal(total_in(fixture, 0, BLOCKED), 200);
	assert_true(offcpu_want_scans(&fixture->profile.ingest.offcpu));
	assert_false(offcpu_want_scans(&fixture->profile.ingest.offcpu));
}

FIXTURE_TEST(a_steady_wait_outlasts_a_loss_until_something_shows_that_it_has_ended)
{
	measure_waits(fixture);
	switched(fixture, 100, ENTRY_BLOCKS);
	sample_batch_add_switch_gap(&fixture->batch, (struct span){ SECOND / 2, SECOND / 2 + 100 }, true);
	close_at(fixture, SECOND, (struct reading){ 0 });
	assert_int_equal(total_in(fixture, 0, BLOCKED), SECOND - 100);
	switched(fixture, SECOND + 500, ENTRY_BLOCKS);
	switched(fixture, SECOND + 700, ENTRY_RESUMES);
	close_at(fixture, 2 * SECOND, (struct reading){ 0 });
	assert_int_equal(total_in(fixture, 1, BLOCKED), 200);
}

FIXTURE_TEST(records_that_come_twice_count_once_and_an_exit_is_no_wait)
{
	measure_waits(fixture);
	for (uint64_t copy = 0; copy < 2; copy++) {
		switched(fixture, 100 + copy, ENTRY_SWITCH_SAMPLE);
		switched(fixture, 110 + copy, ENTRY_BLOCKS);
		switched(fixture, 210 + copy, ENTRY_RESUMES);
	}
	add_sideband(fixture, 300, SIDEBAND_EXIT, SHELL, NULL);
	switched(fixture, 310, ENTRY_BLOCKS);
	close_at(fixture, SECOND, (struct reading){ 0 });
	assert_int_equal(total_in(fixture, 0, BLOCKED), 100);
}

FIXTURE_TEST(a_thread_that_is_named_while_it_is_blocked_has_that_name)
{
	measure_waits(fixture);
	switched(fixture, 100, ENTRY_BLOCKS);
	add_sideband(fixture, 200, SIDEBAND_COMM, SHELL, "worker");
	assert_string_equal(
		ask(fixture, (struct query){ .keys = BIT(KEY_THREAD) }, 0)->rows.items->labels[FIELD_COMM].text,
		"worker");
}

TEST(kernel_functions_tell_what_is_waited_for)
{
	static const struct {
		const char *function;
		enum wait_kind kind;
	} cases[] = {
		{ "futex_wait_queue_me", WAIT_LOCK },
		{ "rwsem_down_read_slowpath", WAIT_LOCK },
		{ "do_nanosleep", WAIT_SLEEP },
		{ "ep_poll", WAIT_IO },
		{ "io_schedule", WAIT_IO },
		{ "do_wait", WAIT_CHILD },
		{ "schedule_timeout", WAIT_OTHER },
		{ "worker_thread", WAIT_OTHER },
		{ "kthread", WAIT_OTHER },
		{ "synchronize_rcu", WAIT_OTHER },
		{ "do_signal_stop", WAIT_OTHER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(wait_kind_name(wait_kind_of_function(cases[i].function)),
		                    wait_kind_name(cases[i].kind));
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(each_slice_has_exactly_the_part_of_each_wait_that_lies_in_it),
	          cmocka_unit_test(a_thread_that_has_been_woken_waits_for_a_cpu),
	          cmocka_unit_test(
			  without_wakeups_the_run_delay_that_no_preemption_explains_is_taken_from_the_blocked_time),
	          cmocka_unit_test(a_wait_ends_where_its_end_may_have_been_lost),
	          cmocka_unit_test(a_steady_wait_outlasts_a_loss_until_something_shows_that_it_has_ended),
	          cmocka_unit_test(records_that_come_twice_count_once_and_an_exit_is_no_wait),
	          cmocka_unit_test(a_thread_that_is_named_while_it_is_blocked_has_that_name),
	          cmocka_unit_test(kernel_functions_tell_what_is_waited_for));
}
