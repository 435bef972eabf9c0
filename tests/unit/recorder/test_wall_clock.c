/* Tests that suspends and steps of the clock are told apart. */
#include "tests/unit/unit.h"

#include "src/base/clock.h"
#include "src/recorder/wall_clock.h"

#define BOOTED (UINT64_C(1798452000) * SECOND)

static struct clock_reading at(uint64_t seconds, uint64_t slept, int64_t set)
{
	return (struct clock_reading){ seconds * SECOND, (seconds + slept) * SECOND,
		                       BOOTED + (seconds + slept + set) * SECOND };
}

static void assert_mark(const struct mark *mark, enum mark_kind kind, uint64_t from, uint64_t to)
{
	assert_int_equal(mark->kind, kind);
	assert_int_equal(mark->from_ns, BOOTED + from * SECOND);
	assert_int_equal(mark->to_ns, BOOTED + to * SECOND);
}

TEST(a_suspend_and_a_step_get_a_mark_each)
{
	struct wall_clock clock;
	mark_vector marks = { 0 };

	wall_clock_init(&clock, at(100, 0, 0));
	assert_false(wall_clock_poll(&clock, at(101, 0, 0)));
	assert_true(wall_clock_poll(&clock, at(105, 600, -30)));
	assert_false(wall_clock_poll(&clock, at(106, 600, -30)));
	wall_clock_advance(&clock, 104 * SECOND, &marks);
	assert_int_equal(marks.count, 0);
	wall_clock_advance(&clock, 106 * SECOND, &marks);
	wall_clock_advance(&clock, 116 * SECOND, &marks);
	assert_int_equal(marks.count, 2);
	assert_mark(&marks.items[0], MARK_SUSPEND, 106, 706);
	assert_mark(&marks.items[1], MARK_CLOCK, 706, 676);
	assert_int_equal(clock.offset_ns, BOOTED + 570 * SECOND);
	vector_deinit(&marks);
}

TEST(a_clock_that_is_set_forward_ages_no_file_at_first)
{
	const int64_t year = 365L * 86400;
	struct wall_clock clock;

	wall_clock_init(&clock, at(100, 0, 0));
	assert_true(wall_clock_poll(&clock, at(105, 0, year)));
	assert_int_equal(wall_clock_for_ages(&clock, at(200, 0, year), 3600 * SECOND), BOOTED + 200 * SECOND);
	assert_int_equal(wall_clock_for_ages(&clock, at(4000, 0, year), 3600 * SECOND), at(4000, 0, year).real_ns);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_suspend_and_a_step_get_a_mark_each),
	          cmocka_unit_test(a_clock_that_is_set_forward_ages_no_file_at_first));
}
