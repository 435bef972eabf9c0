/* Tests the schedule of a live run on a simulated clock, and the names of timed output files. */
#include "tests/unit/unit.h"

#include "src/app/output_name.h"
#include "src/live/schedule.h"

struct run {
	struct schedule schedule;
	struct timeline timeline;
	struct query query;
	uint64_t now;
	size_t refreshes;
};

static void run_init(struct run *run, uint64_t interval_ns, uint64_t window_ns)
{
	*run = (struct run){ .query = { .follows_latest = true, .window_ns = window_ns } };
	schedule_init(&run->schedule, interval_ns, window_ns, true, false);
	timeline_init(&run->timeline, run->schedule.step_ns, 0);
}

/* Runs rounds as the live source does, with readers that answer at once. */
static void run_until(struct run *run, uint64_t end_ns)
{
	struct retention retentions[MAX_RETENTIONS];

	while (schedule_next_round(&run->schedule, run->now) <= end_ns) {
		run->now = schedule_next_round(&run->schedule, run->now);

		const uint64_t closable_ns = schedule_closable(&run->schedule, run->now);
		if (closable_ns > run->timeline.closed_ns) {
			timeline_close(&run->timeline, closable_ns, &(struct readings){ 0 }, &(cpu_load_vector){ 0 });
			run->refreshes += schedule_closed(&run->schedule, closable_ns);
			timeline_tidy(&run->timeline, retentions,
			              schedule_retentions(&run->schedule, &run->query, retentions));
		}
	}
	run->now = end_ns;
}

/* Asserts that the query's window has these bounds, and that slices cover it exactly. */
static void assert_window(const struct run *run, uint64_t from_ms, uint64_t to_ms)
{
	struct span window;

	assert_true(schedule_window(&run->schedule, &run->query, run->timeline.closed_ns, &window));
	assert_int_equal(window.from_ns, from_ms * MILLISECOND);
	assert_int_equal(window.to_ns, to_ms * MILLISECOND);
	vector_for_each(slice, &run->timeline.slices)
		if (slice->from_ns == window.from_ns && slice->to_ns <= window.to_ns)
			window.from_ns = slice->to_ns;
	assert_int_equal(window.from_ns, window.to_ns);
}

TEST(the_first_frame_does_not_wait_for_a_long_interval)
{
	struct run run;

	run_init(&run, 60 * SECOND, 5 * SECOND);
	run_until(&run, 150 * MILLISECOND);
	assert_window(&run, 0, 100);
	run_until(&run, 130 * SECOND);
	assert_int_equal(run.refreshes, 3 + 2);
	assert_window(&run, 115000, 120000);
	timeline_deinit(&run.timeline);
}

TEST(a_window_need_not_be_a_whole_number_of_intervals)
{
	struct run run;

	run_init(&run, SECOND, 2500 * MILLISECOND);
	run_until(&run, 10 * SECOND);
	assert_window(&run, 7500, 10000);
	timeline_deinit(&run.timeline);
}

TEST(a_day_has_fine_slices_for_its_last_minutes_and_few_in_all)
{
	struct run run;

	run_init(&run, SECOND, NEVER);
	run_until(&run, 86400 * SECOND);
	assert_window(&run, 0, 86400000);
	assert_true(run.timeline.slices.count < 800);
	vector_for_each(slice, &run.timeline.slices)
		assert_true(slice->to_ns - slice->from_ns <= MAX((run.now - slice->to_ns) / MAX_RESOLUTION, SECOND));
	timeline_deinit(&run.timeline);
}

TEST(a_paused_window_stays_while_the_latest_one_moves_on)
{
	struct run run;

	run_init(&run, SECOND, 5 * SECOND);
	run_until(&run, 20 * SECOND);
	run.query = (struct query){ .window_ns = 5 * SECOND, .from_ns = 15 * SECOND, .to_ns = 20 * SECOND };
	run_until(&run, 1000 * SECOND);
	assert_window(&run, 15000, 20000);
	run.query.follows_latest = true;
	assert_window(&run, 995000, 1000000);
	timeline_deinit(&run.timeline);
}

TEST(a_stop_keeps_the_window_and_a_restart_begins_a_new_one)
{
	struct run run;

	run_init(&run, SECOND, 5 * SECOND);
	run_until(&run, 3300 * MILLISECOND);
	schedule_stop(&run.schedule, run.now);
	run_until(&run, 50500 * MILLISECOND);
	assert_window(&run, 0, 3300);
	schedule_restart(&run.schedule, run.now);
	run_until(&run, 52 * SECOND);
	assert_window(&run, 50500, 52000);
	timeline_deinit(&run.timeline);
}

TEST(a_run_that_has_ended_stays_whole_while_its_names_load)
{
	struct run run;

	run_init(&run, SECOND, 5 * SECOND);
	schedule_init(&run.schedule, SECOND, 5 * SECOND, false, false);
	run.query = (struct query){ .to_ns = NEVER };
	run_until(&run, 1700 * MILLISECOND);
	schedule_stop(&run.schedule, run.now);
	run_until(&run, 5 * SECOND);
	assert_window(&run, 0, 1700);
	timeline_deinit(&run.timeline);
}

TEST(rounds_come_only_with_slices_until_there_is_activity)
{
	struct schedule schedule;

	schedule_init(&schedule, SECOND, 5 * SECOND, false, false);
	assert_int_equal(schedule_next_round(&schedule, 10 * SECOND), 11 * SECOND);
	schedule_note_activity(&schedule, 10 * SECOND);
	assert_int_equal(schedule_next_round(&schedule, 11 * SECOND), 11250 * MILLISECOND);
}

TEST(after_a_long_stop_the_missed_time_has_few_slices_and_no_gap)
{
	const uint64_t now = UINT64_C(86400) * SECOND;
	struct timeline timeline;
	uint64_t end_ns = 0;

	timeline_init(&timeline, SECOND, 0);
	timeline_catch_up(&timeline, now);
	assert_in_range(timeline.slices.count, 1, 20 * timeline.resolution);
	vector_for_each(slice, &timeline.slices) {
		assert_int_equal(slice->from_ns, end_ns);
		end_ns = slice->to_ns;
	}
	assert_in_range(end_ns, now - 2 * SECOND * timeline.resolution, now);
	timeline_deinit(&timeline);
}

/* The run starts at 00:00 UTC on 25 October 2026, when central European clocks repeat the hour from 02:00. */
TEST(when_daylight_saving_ends_no_timed_file_takes_the_place_of_another)
{
	char folder[] = "/tmp/ptop-test-XXXXXX";
	AUTO_FREE char *pattern = easprintf("%s/%%H%%M.pb.gz", mkdtemp(folder));
	const struct options options = { .output = pattern,
		                         .has_count = true,
		                         .format = &(struct output_format){ .is_one_snapshot = true } };
	static const char *const names[] = { "0200.pb.gz", "0230.pb.gz", "0200_2.pb.gz", "0230_2.pb.gz", "0300.pb.gz" };
	char *paths[ARRAY_SIZE(names)];
	struct output_namer namer = { 0 };
	struct error error;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		paths[i] = output_name_next(&namer, &options, (UINT64_C(1792886400) + 1800 * i) * SECOND, &error);
		assert_string_equal(paths[i] + sizeof(folder), names[i]);
		fclose(fopen(paths[i], "w"));
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		unlink(paths[i]);
		free(paths[i]);
	}
	rmdir(folder);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(the_first_frame_does_not_wait_for_a_long_interval),
	          cmocka_unit_test(a_window_need_not_be_a_whole_number_of_intervals),
	          cmocka_unit_test(a_day_has_fine_slices_for_its_last_minutes_and_few_in_all),
	          cmocka_unit_test(a_paused_window_stays_while_the_latest_one_moves_on),
	          cmocka_unit_test(a_stop_keeps_the_window_and_a_restart_begins_a_new_one),
	          cmocka_unit_test(a_run_that_has_ended_stays_whole_while_its_names_load),
	          cmocka_unit_test(rounds_come_only_with_slices_until_there_is_activity),
	          cmocka_unit_test(after_a_long_stop_the_missed_time_has_few_slices_and_no_gap),
	          cmocka_unit_test(when_daylight_saving_ends_no_timed_file_takes_the_place_of_another));
}
