/* Tests the ring buffer, the decoding of records and the id table. */
#include "tests/unit/unit.h"

#include <sys/sysmacros.h>

#include "events/ring/id_table.h"
#include "tests/unit/events/records.h"

TEST(a_record_comes_out_whole_wherever_it_wraps)
{
	enum {
		SIZE = 256
	};
	const union made_record sent = make_map(42, "/usr/lib/libexample.so.1", 5);
	struct ring_scratch scratch;
	struct memory_ring memory;
	bool damaged = false;

	/* Cover every position in the ring, and the wrap of the 64-bit head and tail too. */
	for (uint64_t position = (uint64_t)-SIZE; position != SIZE; position += 8) {
		memory_ring_init(&memory, SIZE, position);
		assert_true(ring_push(&memory.ring, &sent.header));

		struct ring_view view = ring_begin(&memory.ring);
		const struct perf_event_header *const record = ring_peek(&view, &scratch, &damaged);

		assert_memory_equal(record, &sent, sent.header.size);
		ring_advance(&view, record);
		assert_null(ring_peek(&view, &scratch, &damaged));
		assert_int_equal(ring_used(&memory.ring), sent.header.size);
		ring_commit(&view);
		assert_int_equal(ring_used(&memory.ring), 0);
		free(memory.ring.data);
	}
	assert_false(damaged);
}

TEST(a_ring_fills_to_its_last_byte_and_no_further)
{
	union made_record record = begin_record(PERF_RECORD_THROTTLE, 0);
	struct memory_ring memory;

	ADD_WORDS(&record, 1, 2, 3);
	memory_ring_init(&memory, 128, 40);
	for (size_t i = 0; i < 4; i++)
		assert_true(ring_push(&memory.ring, &record.header));
	assert_false(ring_push(&memory.ring, &record.header));
	free(memory.ring.data);
}

TEST(a_wrong_size_empties_the_ring_instead_of_looping)
{
	static const uint16_t sizes[] = { 0, 12, 56, 65528 };
	const union made_record sample = make_sample(1, 2, 3, 4);
	struct ring_scratch scratch;
	struct memory_ring memory;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		bool damaged = false;

		memory_ring_init(&memory, 256, 0);
		assert_true(ring_push(&memory.ring, &sample.header));
		((struct perf_event_header *)memory.ring.data)->size = sizes[i];

		struct ring_view view = ring_begin(&memory.ring);
		assert_null(ring_peek(&view, &scratch, &damaged));
		assert_true(damaged);
		ring_commit(&view);
		assert_int_equal(ring_used(&memory.ring), 0);
		free(memory.ring.data);
	}
}

TEST(a_map_record_is_decoded)
{
	const union made_record record = make_map(42, "/bin/true", 77);
	struct sideband_record sideband;

	assert_int_equal(record_id(&record.header), SAMPLE_ID);
	assert_true(record_to_sideband(&record.header, &test_layout, &sideband));
	assert_int_equal(sideband.kind, SIDEBAND_MAP);
	assert_int_equal(sideband.pid, 42);
	assert_int_equal(sideband.time_ns, 77);
	assert_int_equal(sideband.map.end, 0x3000);
	assert_int_equal(sideband.map.offset, 0x3000);
	assert_int_equal(sideband.map.file.device, makedev(8, 1));
	assert_int_equal(sideband.map.file.inode, 99);
	assert_string_equal(sideband.name, "/bin/true");
}

/* Each record is in an allocation of its exact size, so that a sanitizer sees any read past it. */
TEST(records_of_random_bytes_are_never_read_past_their_end)
{
	uint64_t seed = 2;
	size_t accepted = 0;

	for (size_t round = 0; round < 20000; round++) {
		const size_t size = 8 * (1 + random_below(&seed, 16));
		AUTO_FREE struct perf_event_header *record = ecalloc(size, 1);
		struct sideband_record sideband;
		struct sample sample;

		for (size_t i = 0; i < size; i++)
			((uint8_t *)record)[i] = random_below(&seed, 256);
		record->type = random_below(&seed, 22);
		record->size = size;
		assert_int_equal(record_to_sample(record, &test_layout, &sample), size >= 48);
		if (record_to_sideband(record, &test_layout, &sideband)) {
			assert_true(record_is_sideband(record) && (!sideband.name || strlen(sideband.name) < size));

			accepted++;
		}
	}
	assert_true(accepted > 0);
}

TEST(layouts_stay_where_they_are_as_the_id_table_grows)
{
	static struct id_table id_table;

	assert_null(id_table_find(&id_table, 1));
	id_table_add(&id_table, &(struct record_layout){ .id = 2, .period = 2 });

	const struct record_layout *const first = id_table_find(&id_table, 2);
	for (uint64_t id = 4; id < 1000; id += 2)
		id_table_add(&id_table, &(struct record_layout){ .id = id, .period = id });
	for (uint64_t id = 1; id < 1000; id++)
		assert_int_equal(id_table_find(&id_table, id) ? id_table_find(&id_table, id)->period : 0,
		                 id % 2 ? 0 : id);
	assert_int_equal(first->period, 2);
	id_table_deinit(&id_table);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_record_comes_out_whole_wherever_it_wraps),
	          cmocka_unit_test(a_ring_fills_to_its_last_byte_and_no_further),
	          cmocka_unit_test(a_wrong_size_empties_the_ring_instead_of_looping),
	          cmocka_unit_test(a_map_record_is_decoded),
	          cmocka_unit_test(records_of_random_bytes_are_never_read_past_their_end),
	          cmocka_unit_test(layouts_stay_where_they_are_as_the_id_table_grows));
}
