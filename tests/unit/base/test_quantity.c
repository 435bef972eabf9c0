/* Tests numbers with units. */
#include "tests/unit/unit.h"

#include "src/base/clock.h"
#include "src/base/quantity.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

typedef bool parse_function(const char *text, uint64_t *value);

static void assert_all_are(parse_function *parse, uint64_t expected, const char *const *texts)
{
	for (uint64_t value = 0; *texts; texts++)
		if (!parse(*texts, &value) || value != expected)
			fail_msg("'%s' is refused or has another value", *texts);
}

static void assert_all_refused(parse_function *parse, const char *const *texts)
{
	for (uint64_t value; *texts; texts++)
		if (parse(*texts, &value))
			fail_msg("'%s' is accepted", *texts);
}

TEST(times_take_any_spelling_of_their_unit)
{
	assert_all_are(quantity_parse_time, 90 * SECOND,
	               LIST("90", "+9e1", "90s", " 90 S ", "1.5m", "1.5M", "1.5 min", "1m30s", "1m 30s", "0.025h",
	                    "90000ms", "90000MS", "90000000us", "90000000000ns"));
	assert_all_are(quantity_parse_time, 43200 * SECOND, LIST(".5d", "12h", "11h60m"));
	assert_all_refused(quantity_parse_time, LIST("", "s", ".", "-1", "nan", "inf", "0x10", "0,5", "1 2", "1m30",
	                                             "30s1m", "1s1s", "1k", "213504d", "213503d24h", "1e30"));
}

TEST(counts_are_whole_and_exact_up_to_64_bits)
{
	assert_all_are(quantity_parse_count, 1100000, LIST("1100000", "1100k", "1100 K", "1.1M", "0.0011g", "1.1e6"));
	assert_all_are(quantity_parse_count, UINT64_MAX, LIST("18446744073709551615"));
	assert_all_refused(quantity_parse_count, LIST("", "k", "-1", "1.5", "1.0005k", "1m", "1Hz", "1kk", "1k1",
	                                              "18446744073709551616", "18446744074G", "1.9e19"));
}

TEST(rates_may_end_in_hertz)
{
	assert_all_are(quantity_parse_rate, 4000,
	               LIST("4000", "4k", "4000Hz", "4000 hz", "4 KHZ", "0.004MHz", "4000/s"));
	assert_all_refused(quantity_parse_rate, LIST("Hz", "0.5Hz", "4mHz", "4ms", "4HzHz"));
}

TEST(a_refused_count_has_its_cause)
{
	assert_contains(quantity_explain_count("5m"), "write M for millions");
	assert_contains(quantity_explain_count("1.5"), "whole number");
	assert_contains(quantity_explain_count("10ms"), "a time");
	assert_contains(quantity_explain_count("99999999999999999999"), "too large");
	assert_string_equal(quantity_explain_count("fast"), "");
}

TEST(sizes_take_any_spelling_of_their_unit_and_never_overflow)
{
	assert_all_are(quantity_parse_size, 64 * MIB,
	               LIST("64M", "64m", " 64 MB ", "64MiB", "65536k", "67108864", "67108864b", "0.0625G"));
	assert_all_are(quantity_parse_size, 1126, LIST("1.1K"));
	assert_all_refused(quantity_parse_size, LIST("", "M", "-1", "1.5", "1.5B", "64X", "64MM", "17179869184G",
	                                             "17179869184.5G", "99999999999999999999"));
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(times_take_any_spelling_of_their_unit),
	          cmocka_unit_test(counts_are_whole_and_exact_up_to_64_bits), cmocka_unit_test(rates_may_end_in_hertz),
	          cmocka_unit_test(a_refused_count_has_its_cause),
	          cmocka_unit_test(sizes_take_any_spelling_of_their_unit_and_never_overflow));
}
