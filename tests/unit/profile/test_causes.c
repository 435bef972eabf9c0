/* Tests the causes and the durations of waits and system calls, and the states of tasks, on made-up records. */
#include <linux/futex.h>

#include "src/profile/rows/task_states.h"
#include "tests/unit/profile/fixture.h"

enum {
	BLOCKED = 1, /* the ids and indexes of the events */
	QUEUED,
	SYSCALLS,
	THREAD = SHELL + 100
};

static void measure(struct fixture *fixture)
{
	struct error error;

	assert_true(events_parse(&(struct pmus){ 0 }, "off-cpu,cpu-wait,syscalls", &fixture->events, &error));
	for (uint32_t id = 0; id < fixture->events.count; id++)
		fixture->events.items[id].id = id;
	timeline_init(&fixture->profile.store.timeline, SECOND, events_mask(&fixture->events));
	fixture->profile.store.config.counters.has_causes = true;
}

static struct histogram_entry *record(struct fixture *fixture, uint64_t time_ns, int32_t tid, enum entry_kind kind)
{
	vector_push(&fixture->batch.entries, (struct histogram_entry){ .key = { .pid = SHELL, .tid = tid },
	                                                               .first_ns = time_ns,
	                                                               .last_ns = time_ns,
	                                                               .kind = kind });
	fixture->batch.is_ordered = true;
	return &fixture->batch.entries.items[fixture->batch.entries.count - 1];
}

/* The thread waits for a mutex, until the thread `waker` of another process wakes it. */
static void wait_for_lock(struct fixture *fixture, int32_t tid, struct span span, int32_t waker)
{
	record(fixture, span.from_ns, tid, ENTRY_BLOCKS)->cause =
		(struct wait_cause){ .resource = 0x5000,
		                     .futex_operation = FUTEX_LOCK_PI,
		                     .syscall = NO_SYSCALL,
		                     .resource_kind = RESOURCE_ADDRESS };
	record(fixture, span.to_ns - 1, tid, ENTRY_IS_WAKING)->waker =
		(struct waker){ .pid = OTHER, .tid = waker, .kind = WAKER_OUTSIDE };
	record(fixture, span.to_ns, tid, ENTRY_IS_WOKEN);
	record(fixture, span.to_ns + 1, tid, ENTRY_RESUMES);
}

static const struct snapshot *query_screen(struct fixture *fixture, uint32_t keys, uint32_t event, struct span window)
{
	snapshot_destroy(fixture->snapshot);
	return fixture->snapshot =
	               query_run(&fixture->profile, NULL,
	                         &(struct query){ .keys = keys, .sort_event = event, .is_interactive = true }, window);
}

FIXTURE_TEST(time_that_was_stored_while_a_wait_went_on_gets_its_waker_at_the_end)
{
	const struct span start = { 0, 2 * SECOND };

	measure(fixture);
	wait_for_lock(fixture, SHELL, (struct span){ SECOND / 2, 3 * SECOND + 7 }, OTHER);
	close_at(fixture, SECOND, (struct reading){ 0 });
	close_at(fixture, 2 * SECOND, (struct reading){ 0 });
	assert_string_equal(query_screen(fixture, BIT(KEY_WAKER), BLOCKED, start)->rows.items->labels[FIELD_WAKER].text,
	                    STILL_WAITING);
	for (size_t sweeps = 0; sweeps < 2; sweeps++) {
		close_at(fixture, (4 + 4 * sweeps) * SECOND, (struct reading){ 0 });

		const struct row *const row = query_screen(fixture, BIT(KEY_WAKER), BLOCKED, start)->rows.items;
		assert_int_equal(row->labels[FIELD_WAKER_TID].number, OTHER);
		assert_int_equal(row->tallies[BLOCKED].count, 3 * SECOND / 2);
		assert_int_equal(row->timing.figures[TIMING_COUNT], 0); /* it ends after this window */
		profile_tidy(&fixture->profile, &(struct retention){ 0, NEVER, SECOND }, 1);
	}
	assert_int_equal(query_screen(fixture, BIT(KEY_WAKER), BLOCKED, (struct span){ 3 * SECOND, 4 * SECOND })
	                         ->rows.items->timing.figures[TIMING_MAX],
	                 5 * SECOND / 2 + 7);
}

FIXTURE_TEST(waiters_that_wake_each_other_all_have_the_holder)
{
	measure(fixture);
	for (int32_t i = 0; i < 5; i++) {
		forked(fixture, 10, SHELL, SHELL, THREAD + i);
		wait_for_lock(fixture, THREAD + i, (struct span){ 1000, 20000 + 100 * (uint64_t)i },
		              i ? OTHER + 1 : OTHER);
	}
	wait_for_lock(fixture, SHELL, (struct span){ 19990, 20500 }, OTHER + 1); /* it came when the holder was done */
	close_at(fixture, 2 * SECOND, (struct reading){ 0 });

	const struct row *const rows =
		query_screen(fixture, BIT(KEY_WAKER), BLOCKED, (struct span){ 0, 2 * SECOND })->rows.items;
	assert_int_equal(rows[0].labels[FIELD_WAKER_TID].number, OTHER);
	assert_int_equal(rows[0].timing.figures[TIMING_COUNT], 5);
	assert_int_equal(rows[1].labels[FIELD_WAKER_TID].number, OTHER + 1);
	assert_int_equal(rows[1].timing.figures[TIMING_COUNT], 1);
}

static int compare_durations(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Each window is compared with the calls in it, so the longest must also leave with its slice. */
FIXTURE_TEST(a_moving_window_has_the_count_mean_percentile_and_longest_of_its_calls)
{
	enum {
		SLICES = 12,
		CALLS = 300,
		WINDOW = 3
	};
	uint64_t durations[SLICES][CALLS], seed = 1;

	measure(fixture);
	for (uint64_t slice = 0; slice < SLICES; slice++) {
		const uint64_t scale = UINT64_C(1) << random_below(&seed, 24);

		for (size_t i = 0; i < CALLS; i++) {
			const uint64_t ns = durations[slice][i] =
				1 + random_below(&seed, 1 + random_below(&seed, 40 * scale));
			struct histogram_entry *const entry =
				record(fixture, slice * SECOND + 100 + i, SHELL, ENTRY_SYSCALLS);

			entry->key.event = SYSCALLS;
			entry->syscalls = (struct syscall_sums){
				.count = 1, .total_ns = ns, .longest_ns = ns, .error = i % 3 ? 0 : ENOENT
			};
		}
	}
	close_at(fixture, (SLICES + 2) * SECOND, (struct reading){ 0 });
	for (uint64_t first = 0; first + WINDOW <= SLICES; first++) {
		const struct timing *const timing =
			&query_screen(fixture, BIT(KEY_SYSCALL), SYSCALLS,
		                      (struct span){ first * SECOND, (first + WINDOW) * SECOND })
				 ->rows.items->timing;
		uint64_t sorted[WINDOW * CALLS], total = 0;
		const size_t count = ARRAY_SIZE(sorted);

		memcpy(sorted, &durations[first], sizeof(sorted));
		qsort(sorted, count, sizeof(*sorted), compare_durations);
		for (size_t i = 0; i < count; i++)
			total += sorted[i];
		assert_int_equal(timing->figures[TIMING_COUNT], count);
		assert_int_equal(timing->figures[TIMING_MEAN], total / count);
		assert_int_equal(timing->figures[TIMING_MAX], sorted[count - 1]);
		assert_int_equal(duration_bucket(timing->figures[TIMING_P99]),
		                 duration_bucket(sorted[count - 1 - count / 100]));
		assert_int_equal(timing->figures[TIMING_ERRORS], count / 3);
		assert_string_equal(timing->errors->name, "ENOENT");
	}
}

/* Each lock is used 1 to 40 times, with durations that are all in different buckets. */
static void use_many_locks(struct fixture *fixture, uint64_t locks)
{
	measure(fixture);
	for (uint64_t lock = 1; lock <= locks; lock++) {
		for (uint64_t call = 0; call < 1 + lock % 40; call++) {
			struct histogram_entry *const entry = record(fixture, 100 + lock, SHELL, ENTRY_SYSCALLS);

			entry->key.event = SYSCALLS;
			entry->syscalls = (struct syscall_sums){ 64 * lock, 1, UINT64_C(1) << call, UINT64_C(1) << call,
				                                 .resource_kind = RESOURCE_ADDRESS };
		}
	}
	close_at(fixture, 2 * SECOND, (struct reading){ 0 });
}

static const struct snapshot *shrink(struct fixture *fixture, size_t divisor, uint32_t keys)
{
	fixture->profile.store.config.memory_budget = store_bytes(&fixture->profile.store) / divisor;
	profile_tidy(&fixture->profile, &(struct retention){ 0, NEVER, SECOND }, 1);
	snapshot_destroy(fixture->snapshot);
	return fixture->snapshot =
	               query_run(&fixture->profile, NULL, &(struct query){ .keys = keys, .sort_event = SYSCALLS },
	                         (struct span){ 0, 2 * SECOND });
}

FIXTURE_TEST(over_the_budget_a_row_keeps_the_durations_of_all_its_calls)
{
	use_many_locks(fixture, 400);

	const struct snapshot *const snapshot = shrink(fixture, 2, BIT(KEY_RESOURCE));
	assert_in_range(snapshot->rows.count, 2, 399);
	vector_for_each(row, &snapshot->rows)
		assert_int_equal(row->timing.figures[TIMING_COUNT], row->tallies[SYSCALLS].count);
}

FIXTURE_TEST(over_the_budget_resources_that_no_row_shows_go_first)
{
	fixture->profile.store.config.unasked_keys = BIT(KEY_RESOURCE);
	use_many_locks(fixture, 400);

	const struct snapshot *const snapshot = shrink(fixture, 2, BIT(KEY_SYSCALL));
	assert_false(has_notice(snapshot, NOTICE_TRUNCATED));
	assert_int_equal(snapshot->rows.items->timing.figures[TIMING_COUNT], 10 * (40 * 41 / 2));
}

static void sample_site(struct fixture *fixture, uint64_t time_ns, uint64_t address, struct syscall_sample sample)
{
	struct histogram_entry *const entry = record(fixture, time_ns, SHELL, ENTRY_SYSCALL_SAMPLE);

	entry->key.mode = MODE_KERNEL;
	entry->syscall_sample = sample;
	entry->raw_stack = ecalloc(1, sizeof(*entry->raw_stack) + sizeof(uint64_t));
	entry->raw_stack->user_depth = 1;
	entry->raw_stack->words[0] = address;
	fixture->batch.raw_stack_bytes += raw_stack_size(entry->raw_stack);
}

static void count_site(struct fixture *fixture, uint64_t time_ns, uint64_t site, uint64_t count)
{
	struct histogram_entry *const entry = record(fixture, time_ns, SHELL, ENTRY_SYSCALLS);

	entry->key.event = SYSCALLS;
	entry->key.ip = site;
	entry->syscalls = (struct syscall_sums){ .count = count, .total_ns = 10 * count, .longest_ns = 10 };
}

FIXTURE_TEST(a_site_with_two_callers_is_divided_by_its_samples_and_loses_no_call)
{
	enum {
		SITE = 77,
		NEVER_SAMPLED
	};
	static const uint64_t expected[] = { 2 + 3000, 1 + 1000, 5 };

	measure(fixture);
	sample_batch_add_sideband(&fixture->batch,
	                          (struct sideband_record){ .kind = SIDEBAND_MAP,
	                                                    .time_ns = 4,
	                                                    .pid = SHELL,
	                                                    .tid = SHELL,
	                                                    .name = "[other]",
	                                                    .map = { .start = 2 * MIB, .end = 3 * MIB } });
	sample_site(fixture, 100, CODE, (struct syscall_sample){ 1, SITE, 0 });
	sample_site(fixture, 101, CODE, (struct syscall_sample){ 2, SITE, 21 });
	sample_site(fixture, 102, 2 * MIB, (struct syscall_sample){ 3, SITE, 7 });
	for (uint64_t call = 1; call <= 3; call++)
		count_site(fixture, 200, call, 1);
	count_site(fixture, 200, SITE, 1000);
	for (size_t i = 0; i < 1000; i++)
		count_site(fixture, 201, SITE, 3);
	count_site(fixture, 202, NEVER_SAMPLED, 5);

	const struct snapshot *const snapshot =
		ask(fixture, (struct query){ .keys = BIT(KEY_DSO), .sort_event = SYSCALLS }, 0);
	assert_int_equal(snapshot->rows.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_int_equal(snapshot->rows.items[i].tallies[SYSCALLS].count, expected[i]);
		assert_int_equal(snapshot->rows.items[i].timing.figures[TIMING_TOTAL], 10 * expected[i]);
	}
}

static void states_keep_their_proportions_and_their_times(UNUSED void **state)
{
	float shares[STATE_POINTS][TASK_STATE_COUNT] = { { 0 } };
	size_t counts[TASK_STATE_COUNT] = { 0 };
	uint8_t states[STATE_POINTS];

	for (size_t point = 4; point < STATE_POINTS; point++) {
		shares[point][TASK_RUNS] = point < 12 ? 0.25F : 2;
		shares[point][TASK_IS_QUEUED] = 0.25F;
		shares[point][TASK_IS_BLOCKED] = 30;
	}
	task_states_choose(shares, states);
	for (size_t point = 0; point < STATE_POINTS; point++) {
		counts[states[point]]++;
		assert_int_equal(states[point] == TASK_ABSENT, point < 4);
		assert_true(point < 12 || states[point] == TASK_RUNS);
	}
	assert_int_equal(counts[TASK_IS_QUEUED], 2);
	assert_int_equal(counts[TASK_IS_BLOCKED], 4);
}

static void a_futex_gets_its_reason_from_its_library_or_its_arguments(UNUSED void **state)
{
	const struct wait_cause mutex = { .futex_operation = FUTEX_WAIT_PRIVATE,
		                          .futex_value = 2,
		                          .owner = 7,
		                          .resource_kind = RESOURCE_ADDRESS },
				join = { .futex_operation = FUTEX_WAIT_BITSET,
		                         .futex_value = 1234,
		                         .resource_kind = RESOURCE_ADDRESS };

	assert_int_equal(wait_reason_combine(REASON_FUTEX, REASON_CONDITION, true, &mutex), REASON_MUTEX);
	assert_int_equal(wait_reason_combine(REASON_FUTEX, REASON_NONE, true, &mutex), REASON_MUTEX);
	assert_int_equal(wait_reason_combine(REASON_FUTEX, REASON_NONE, false, &mutex), REASON_FUTEX);
	assert_int_equal(wait_reason_combine(REASON_FUTEX, REASON_NONE, true, &join), REASON_JOIN);
	assert_int_equal(wait_reason_combine(REASON_FUTEX, REASON_SEMAPHORE, true, &join), REASON_SEMAPHORE);
	assert_int_equal(wait_reason_combine(REASON_PAGE_FAULT, REASON_MUTEX, true, &mutex), REASON_PAGE_FAULT);
	assert_int_equal(library_function_of("std::sys::sync::mutex::futex::Mutex::lock_contended").reason,
	                 REASON_MUTEX);
	assert_true(library_function_of("os.(*File).Write").is_wrapper);
	assert_false(library_function_of("std::thread::_State_impl<F>::_M_run()").is_wrapper);
	assert_false(library_function_of("std::sys::backtrace::__rust_begin_short_backtrace").is_wrapper);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(time_that_was_stored_while_a_wait_went_on_gets_its_waker_at_the_end),
	          cmocka_unit_test(waiters_that_wake_each_other_all_have_the_holder),
	          cmocka_unit_test(a_moving_window_has_the_count_mean_percentile_and_longest_of_its_calls),
	          cmocka_unit_test(over_the_budget_a_row_keeps_the_durations_of_all_its_calls),
	          cmocka_unit_test(over_the_budget_resources_that_no_row_shows_go_first),
	          cmocka_unit_test(a_site_with_two_callers_is_divided_by_its_samples_and_loses_no_call),
	          cmocka_unit_test(states_keep_their_proportions_and_their_times),
	          cmocka_unit_test(a_futex_gets_its_reason_from_its_library_or_its_arguments));
}
