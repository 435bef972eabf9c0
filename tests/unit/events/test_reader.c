/* Tests a reader over a ring in plain memory. The tests play the kernel and the collector. */
#include "tests/unit/unit.h"

#include <sched.h>

#include "events/reader/reader.h"
#include "src/base/clock.h"
#include "src/base/thread.h"
#include "tests/unit/events/records.h"

struct fixture {
	struct memory_ring memory;
	struct id_table id_table;
	int wakeup_fd;
	struct reader *reader;
	struct sample_batch batch;
	struct reader_report report;
};

static void fixture_init(struct fixture *fixture, size_t ring_size)
{
	struct error error;

	memset(fixture, 0, sizeof(*fixture));
	memory_ring_init(&fixture->memory, ring_size, 8);
	id_table_add(&fixture->id_table, &test_layout);
	assert_true(wakeup_open(&fixture->wakeup_fd, &error));
	fixture->reader = reader_create(
		&(struct reader_config){
			3, fixture->memory.ring, -1, &fixture->id_table, { 0, SECOND }, fixture->wakeup_fd, NULL },
		&error);
}

static void fixture_deinit(struct fixture *fixture)
{
	reader_destroy(fixture->reader);
	sample_batch_deinit(&fixture->batch);
	id_table_deinit(&fixture->id_table);
	close(fixture->wakeup_fd);
	free(fixture->memory.ring.data);
}

static void push(struct fixture *fixture, union made_record record)
{
	assert_true(ring_push(&fixture->memory.ring, &record.header));
}

static void flush(struct fixture *fixture, uint64_t until_ns)
{
	for (reader_ask_flush(fixture->reader, until_ns); reader_taken_ns(fixture->reader) < until_ns;) {
		reader_step(fixture->reader, until_ns);
		reader_take(fixture->reader, &fixture->batch, &fixture->report);
	}
}

static uint64_t samples_taken(const struct fixture *fixture)
{
	uint64_t samples = 0;

	vector_for_each(entry, &fixture->batch.entries)
		samples += entry->weight.samples;
	return samples;
}

TEST(an_entry_spans_neither_a_slice_boundary_nor_a_sideband_record_of_its_process)
{
	struct fixture fixture;

	fixture_init(&fixture, 4 * KIB);
	push(&fixture, make_sample(10, 0x1000, 1, 5));
	push(&fixture, make_map(11, "/another/process", 2));
	push(&fixture, make_sample(10, 0x1000, 3, 5));
	push(&fixture, make_map(10, "/its/own", 4));
	push(&fixture, make_sample(10, 0x1000, 5, 5));
	push(&fixture, make_sample(10, 0x1000, SECOND, 5));
	flush(&fixture, 2 * SECOND);
	assert_int_equal(fixture.batch.sideband.count, 2);
	assert_int_equal(fixture.batch.entries.count, 3);
	assert_int_equal(fixture.batch.entries.items[0].weight.sum, 10);
	assert_int_equal(fixture.batch.entries.items[0].last_ns, 3);
	assert_int_equal(fixture.batch.entries.items[0].key.cpu, 3);
	fixture_deinit(&fixture);
}

TEST(a_flush_leaves_later_records_in_the_ring)
{
	struct fixture fixture;

	fixture_init(&fixture, 4 * KIB);
	push(&fixture, make_sample(10, 0x1000, 100, 1));
	push(&fixture, make_sample(10, 0x1000, 300, 1));
	flush(&fixture, 200);
	assert_int_equal(samples_taken(&fixture), 1);
	flush(&fixture, 400);
	assert_int_equal(samples_taken(&fixture), 2);
	fixture_deinit(&fixture);
}

TEST(an_idle_reader_is_not_woken_but_one_that_holds_samples_is)
{
	struct fixture fixture;

	fixture_init(&fixture, 4 * KIB);
	reader_ask_flush(fixture.reader, 100);
	reader_take(fixture.reader, &fixture.batch, &fixture.report);
	assert_int_equal(reader_taken_ns(fixture.reader), 100);

	push(&fixture, make_sample(10, 0x1000, 150, 1));
	reader_step(fixture.reader, 160);
	reader_ask_flush(fixture.reader, 200);
	reader_take(fixture.reader, &fixture.batch, &fixture.report);
	assert_int_equal(reader_taken_ns(fixture.reader), 100);
	flush(&fixture, 200);
	assert_int_equal(samples_taken(&fixture), 1);
	fixture_deinit(&fixture);
}

TEST(a_burst_larger_than_the_shard_waits_in_the_ring)
{
	enum {
		SAMPLES = 5 * HISTOGRAM_PAGE_ENTRIES
	};
	struct fixture fixture;

	fixture_init(&fixture, MIB);
	for (uint64_t i = 1; i <= SAMPLES; i++)
		push(&fixture, make_sample(10, i, i, 1));
	flush(&fixture, SECOND);
	assert_int_equal(samples_taken(&fixture), SAMPLES);
	assert_int_equal(fixture.report.losses.dropped, 0);
	fixture_deinit(&fixture);
}

TEST(what_a_stalled_collector_has_no_room_for_is_counted_as_dropped)
{
	enum {
		SAMPLES = 10 * HISTOGRAM_PAGE_ENTRIES
	};
	struct fixture fixture;

	fixture_init(&fixture, MIB);
	for (uint64_t i = 1; i <= SAMPLES; i++)
		push(&fixture, make_sample(10, i, i, 1));
	push(&fixture, make_map(10, "/kept/all/the/same", SAMPLES));
	for (uint64_t second = 1; second <= 4; second++)
		reader_step(fixture.reader, second * SECOND);
	flush(&fixture, 5 * SECOND);
	assert_int_equal(samples_taken(&fixture), 2 * HISTOGRAM_PAGE_ENTRIES);
	assert_int_equal(fixture.report.losses.dropped, SAMPLES - 2 * HISTOGRAM_PAGE_ENTRIES);
	assert_int_equal(fixture.batch.sideband.count, 1);
	assert_int_equal(fixture.report.gap.to_ns, 0);
	fixture_deinit(&fixture);
}

TEST(dropped_sideband_records_leave_a_gap)
{
	struct fixture fixture;

	fixture_init(&fixture, MIB);
	for (uint64_t i = 1; i <= 9000; i++)
		push(&fixture, make_map(10, "/lib/x", i));
	for (uint64_t second = 1; second <= 4; second++)
		reader_step(fixture.reader, second * SECOND);
	flush(&fixture, 5 * SECOND);
	assert_int_equal(fixture.report.gap.from_ns, fixture.batch.sideband.count + 1);
	assert_int_equal(fixture.report.gap.to_ns, 9000);
	fixture_deinit(&fixture);
}

TEST(losses_and_throttling_by_the_kernel_are_reported)
{
	union made_record throttle = begin_record(PERF_RECORD_THROTTLE, 0);
	struct fixture fixture;

	ADD_WORDS(&throttle, 600, SAMPLE_ID, SAMPLE_ID);
	fixture_init(&fixture, 4 * KIB);
	push(&fixture, make_sample(10, 0x1000, 100, 1));
	push(&fixture, make_lost(17, 500));
	push(&fixture, end_record(throttle, NULL, 10, 600));
	flush(&fixture, 1000);
	assert_int_equal(fixture.report.lost_records, 17);
	assert_int_equal(fixture.report.overflow.from_ns, 100);
	assert_int_equal(fixture.report.overflow.to_ns, 500);
	assert_int_equal(fixture.report.losses.throttled, 1);
	fixture_deinit(&fixture);
}

/* The test is the kernel and the collector at once; the reader's own thread runs between them. */
TEST(a_running_reader_hands_over_all_that_wraps_through_a_small_ring)
{
	enum {
		RECORDS = 60000
	};
	struct fixture fixture;
	struct error error;
	uint64_t seed = 3, maps = 0;

	fixture_init(&fixture, 8 * KIB);
	assert_true(reader_start(fixture.reader, &error));
	for (uint64_t time_ns = 1; time_ns <= RECORDS; time_ns++) {
		const bool is_map = !random_below(&seed, 10);
		const union made_record record =
			is_map ? make_map(10, "/lib/x", time_ns) : make_sample(10, random_below(&seed, 50), time_ns, 1);

		maps += is_map;
		while (!ring_push(&fixture.memory.ring, &record.header)) {
			reader_ask_flush(fixture.reader, time_ns - 1);
			reader_take(fixture.reader, &fixture.batch, &fixture.report);
			sched_yield();
		}
	}

	/* Flush by the real clock, because a reader that publishes unasked reports its progress by that clock. */
	const uint64_t end_ns = now_ns();
	for (reader_ask_flush(fixture.reader, end_ns); reader_taken_ns(fixture.reader) < end_ns; sched_yield())
		reader_take(fixture.reader, &fixture.batch, &fixture.report);
	assert_int_equal(fixture.batch.sideband.count, maps);
	assert_int_equal(samples_taken(&fixture), RECORDS - maps);
	fixture_deinit(&fixture);
}

enum {
	STACK_ID = SAMPLE_ID + 1,
	STACK_ROOM = 8192
};

static const struct record_layout stack_layout = {
	.id = STACK_ID,
	.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER |
	               PERF_SAMPLE_CGROUP,
	.period = 1,
};

/* Pushes a sample whose stack is filled with the low byte of its time, and whose cgroup equals its time. */
static bool push_stack(struct fixture *fixture, uint64_t time_ns, uint64_t filled)
{
	static uint8_t memory[STACK_ROOM];
	union made_record head = begin_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
	const uint64_t tail[] = { filled, time_ns };

	ADD_WORDS(&head, STACK_ID, time_ns, 3, PERF_CONTEXT_KERNEL, 0x10, 0x20, STACK_ROOM);
	memset(memory, (uint8_t)time_ns, sizeof(memory));

	const struct ring_part parts[] = { { &head, head.header.size },
		                           { memory, sizeof(memory) },
		                           { tail, sizeof(tail) } };
	head.header.size += sizeof(memory) + sizeof(tail);
	return ring_push_parts(&fixture->memory.ring, parts, ARRAY_SIZE(parts));
}

TEST(a_stack_comes_through_with_just_the_bytes_that_it_filled)
{
	struct fixture fixture;
	uint64_t seed = 1;

	fixture_init(&fixture, 64 * KIB);
	id_table_add(&fixture.id_table, &stack_layout);
	for (uint64_t time_ns = 1; time_ns < 400; time_ns++) {
		const uint64_t filled = time_ns % 50 ? random_below(&seed, STACK_ROOM) : time_ns % 100 ? STACK_ROOM : 0;

		assert_true(push_stack(&fixture, time_ns, filled));
		flush(&fixture, time_ns);

		const struct histogram_entry *const entry = &fixture.batch.entries.items[time_ns - 1];
		assert_int_equal(entry->key.cgroup, time_ns);
		assert_int_equal(entry->raw_stack->copied, filled);
		assert_int_equal(entry->raw_stack->is_cut, filled == STACK_ROOM);
		assert_int_equal(entry->raw_stack->kernel_depth, 2);
		assert_int_equal(entry->raw_stack->words[1], 0x20);
		for (size_t i = 0; i < filled; i++)
			assert_int_equal(raw_stack_memory(entry->raw_stack)[i], (uint8_t)time_ns);
	}
	fixture_deinit(&fixture);
}

TEST(while_the_collector_is_away_stacks_go_and_their_samples_stay)
{
	const uint64_t count = 300;
	struct fixture fixture;
	uint64_t stackless = 0;

	fixture_init(&fixture, 64 * KIB);
	id_table_add(&fixture.id_table, &stack_layout);
	for (uint64_t time_ns = 1; time_ns <= count; time_ns++) {
		assert_true(push_stack(&fixture, time_ns, STACK_ROOM));
		reader_step(fixture.reader, time_ns);
	}
	flush(&fixture, count);
	vector_for_each(entry, &fixture.batch.entries) {
		assert_int_equal(entry->key.lost_stack, !entry->raw_stack);
		stackless += entry->raw_stack ? 0 : entry->weight.samples;
	}
	assert_int_equal(samples_taken(&fixture), count);
	assert_in_range(stackless, 1, count - 50);
	assert_int_equal(fixture.report.losses.dropped, 0);
	fixture_deinit(&fixture);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(an_entry_spans_neither_a_slice_boundary_nor_a_sideband_record_of_its_process),
	          cmocka_unit_test(a_flush_leaves_later_records_in_the_ring),
	          cmocka_unit_test(an_idle_reader_is_not_woken_but_one_that_holds_samples_is),
	          cmocka_unit_test(a_burst_larger_than_the_shard_waits_in_the_ring),
	          cmocka_unit_test(what_a_stalled_collector_has_no_room_for_is_counted_as_dropped),
	          cmocka_unit_test(dropped_sideband_records_leave_a_gap),
	          cmocka_unit_test(losses_and_throttling_by_the_kernel_are_reported),
	          cmocka_unit_test(a_running_reader_hands_over_all_that_wraps_through_a_small_ring),
	          cmocka_unit_test(a_stack_comes_through_with_just_the_bytes_that_it_filled),
	          cmocka_unit_test(while_the_collector_is_away_stacks_go_and_their_samples_stay));
}
