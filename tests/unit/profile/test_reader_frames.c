/* Unwinding in a reader gives the frames that the collector would have found, or is found out. */
#include "tests/unit/unit.h"

#include "src/profile/resolve/reader_frames.h"
#include "tests/unit/symbols/own_stack.h"

enum {
	PID = 77,
	DEPTH = 30
};

struct fixture {
	struct own_stack *own;
	struct rule_cache cache;
	struct raw_frame frames[MAX_RAW_FRAMES];
	uint32_t numbers[MAX_STACK_DEPTH];
	uint64_t stack_pointers[MAX_STACK_DEPTH];
	struct walk walk;
};

static struct raw_stack *raw_stack_of(const struct own_stack *own, const void *bytes, size_t size)
{
	struct raw_stack *const stack = ecalloc(1, sizeof(*stack) + size);

	*stack = (struct raw_stack){ .copied = (uint32_t)size, .registers = own->registers };
	memcpy(stack->words, bytes, size);
	return stack;
}

static void begin_walk(struct fixture *fixture)
{
	fixture->walk = (struct walk){ .frames = &fixture->own->frames,
		                       .find_code = own_stack_find_code,
		                       .context = fixture->own,
		                       .numbers = fixture->numbers,
		                       .stack_pointers = fixture->stack_pointers };
}

static enum stack_end unwind_in_collector(struct fixture *fixture)
{
	struct own_stack *const own = fixture->own;
	AUTO_FREE struct raw_stack *stack = raw_stack_of(own, own->bytes, own->size);

	begin_walk(fixture);

	const enum stack_end end =
		unwind_and_wait(own->pool.workers, &fixture->walk, &own->registers, own->bytes, own->size, false);
	if (end == STACK_COMPLETE)
		reader_frames_share_rules(&fixture->cache, PID, stack, &fixture->walk, 0);
	return end;
}

static size_t unwind_in_reader(struct fixture *fixture, int32_t pid, size_t size)
{
	return rule_cache_unwind(&fixture->cache, pid, &fixture->own->registers, cursor_over(fixture->own->bytes, size),
	                         fixture->frames);
}

static enum stack_end check_frames(struct fixture *fixture, size_t count)
{
	AUTO_FREE struct raw_stack *stack =
		raw_stack_of(fixture->own, fixture->frames, count * sizeof(struct raw_frame));

	begin_walk(fixture);
	return reader_frames_add(&fixture->cache, PID, stack, &fixture->walk);
}

static struct fixture *fixture_create(void)
{
	if (MACHINE_HOST == MACHINE_OTHER)
		skip_without("x86 or arm64");

	struct fixture *const fixture = ecalloc(1, sizeof(*fixture));
	fixture->own = own_stack_create();
	own_stack_descend(fixture->own, DEPTH);
	rule_cache_init(&fixture->cache, 1);
	assert_int_equal(unwind_in_reader(fixture, PID, fixture->own->size), 0);
	assert_int_equal(unwind_in_collector(fixture), STACK_COMPLETE);
	return fixture;
}

static void fixture_destroy(struct fixture *fixture)
{
	rule_cache_deinit(&fixture->cache);
	own_stack_destroy(fixture->own);
	free(fixture);
}

/* Words of the stack take each other's places, so that many are good return addresses and frame pointers. */
TEST(whatever_a_reader_unwinds_is_what_the_collector_finds)
{
	struct fixture *const fixture = fixture_create();
	struct own_stack *const own = fixture->own;
	AUTO_FREE uint8_t *original = memcpy(emalloc(own->size), own->bytes, own->size);
	uint64_t seed = 1, unwound = 0, rounds = 3000;

	assert_in_range(unwind_in_reader(fixture, PID, own->size), DEPTH, MAX_RAW_FRAMES);
	for (uint64_t round = 0; round < rounds; round++) {
		memcpy(own->bytes, original, own->size);
		for (uint64_t moves = round % 8; moves; moves--)
			memmove(own->bytes + 8 * random_below(&seed, MIN(own->size / 8, 200U)),
			        own->bytes + 8 * random_below(&seed, MIN(own->size / 8, 200U)), 8);

		const size_t count = unwind_in_reader(fixture, PID, own->size);
		const enum stack_end end = unwind_in_collector(fixture);
		AUTO_FREE struct fixture *expected = memcpy(emalloc(sizeof(*fixture)), fixture, sizeof(*fixture));

		if (!count)
			continue;
		unwound++;
		assert_int_equal(end, STACK_COMPLETE);
		assert_int_equal(check_frames(fixture, count), STACK_COMPLETE);
		assert_int_equal(fixture->walk.depth, expected->walk.depth);
		assert_memory_equal(fixture->numbers, expected->numbers, count * sizeof(uint32_t));
		assert_memory_equal(fixture->stack_pointers, expected->stack_pointers, count * sizeof(uint64_t));
	}
	assert_in_range(unwound, rounds / 8, rounds - 1);
	fixture_destroy(fixture);
}

TEST(another_process_and_a_short_copy_are_left_to_the_collector)
{
	struct fixture *const fixture = fixture_create();
	const size_t count = unwind_in_reader(fixture, PID, fixture->own->size),
		     needed = fixture->frames[count - 1].offset;

	assert_int_equal(unwind_in_reader(fixture, PID + 1, fixture->own->size), 0);
	assert_int_equal(unwind_in_reader(fixture, PID, needed), count);
	for (size_t size = 0; size < needed; size += 4)
		assert_int_equal(unwind_in_reader(fixture, PID, size), 0);
	fixture_destroy(fixture);
}

TEST(the_rule_of_code_that_has_been_replaced_ends_one_stack_and_is_forgotten)
{
	struct fixture *const fixture = fixture_create();
	const size_t count = unwind_in_reader(fixture, PID, fixture->own->size);

	fixture->frames[2].rule = short_rule_pack((struct short_rule){ .frame_words = 999, .link_words = 1 });
	assert_int_equal(check_frames(fixture, count), STACK_NO_RULES);
	assert_int_equal(fixture->walk.depth, 3);
	assert_int_equal(unwind_in_reader(fixture, PID, fixture->own->size), 0);

	assert_int_equal(unwind_in_collector(fixture), STACK_COMPLETE);
	assert_int_equal(unwind_in_reader(fixture, PID, fixture->own->size), count);
	fixture_destroy(fixture);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(whatever_a_reader_unwinds_is_what_the_collector_finds),
	          cmocka_unit_test(another_process_and_a_short_copy_are_left_to_the_collector),
	          cmocka_unit_test(the_rule_of_code_that_has_been_replaced_ends_one_stack_and_is_forgotten));
}
