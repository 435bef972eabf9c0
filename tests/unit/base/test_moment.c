/* Tests times as users type them, in a zone with daylight saving. */
#include "tests/unit/unit.h"

#include "src/base/clock.h"
#include "src/base/moment.h"

#define NOW (UINT64_C(1798452000) * SECOND) /* 2026-12-28 11:00:00 +0100 */

static uint64_t parse_after(const char *text, uint64_t after_ns)
{
	struct error error;
	uint64_t time_ns = 0;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	if (!moment_parse(text, NOW, after_ns, &time_ns, &error))
		fail_msg("%s", error.message);
	return time_ns;
}

static void assert_refused(const char *text, const char *cause)
{
	struct error error;
	uint64_t time_ns;

	assert_false(moment_parse(text, NOW, 0, &time_ns, &error));
	assert_contains(error.message, cause);
}

TEST(all_forms_of_one_time_agree)
{
	static const char *const forms[] = { "03:00",
		                             " 3:00 ",
		                             "03:00:00",
		                             "Today 03:00",
		                             "2026-12-28 03:00",
		                             "2026-12-28t03:00:00.000",
		                             "2026-12-28T02:00:00Z",
		                             "2026-12-28T04:30:00+02:30",
		                             "2026-12-28 03:00:00 +0100",
		                             "-8h",
		                             "-480m\r\n" };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		assert_int_equal(parse_after(forms[i], 0), NOW - 8 * HOUR);
	assert_int_equal(parse_after("03:00:20.25", 0), NOW - 8 * HOUR + 20250 * MILLISECOND);
	assert_int_equal(parse_after("YESTERDAY", 0), NOW - 35 * HOUR);
	assert_int_equal(parse_after("now", 0), NOW);
}

TEST(a_time_without_a_date_is_the_latest_or_the_next)
{
	assert_int_equal(parse_after("11:00", 0), NOW);
	assert_int_equal(parse_after("11:01", 0), NOW + MINUTE - 24 * HOUR);
	assert_int_equal(parse_after("00:10", parse_after("2026-12-20 23:50", 0)), parse_after("2026-12-21 00:10", 0));
}

TEST(a_time_that_was_twice_or_never_is_refused)
{
	assert_int_equal(parse_after("2026-10-25 03:00", 0) - parse_after("2026-10-25 01:00", 0), 3 * HOUR);
	assert_refused("2026-10-25 02:30", "+0200");
	assert_refused("2026-03-29 02:30", "never");
	assert_refused("2026-02-30", "does not exist");
	assert_refused("9999-01-01", "years");
	assert_refused("3", "not a time");
	assert_refused("24:61", "not a time");
	assert_refused("", "not a time");
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(all_forms_of_one_time_agree),
	          cmocka_unit_test(a_time_without_a_date_is_the_latest_or_the_next),
	          cmocka_unit_test(a_time_that_was_twice_or_never_is_refused));
}
