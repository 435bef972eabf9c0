/* What every unit test starts from. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "src/base/hash.h"
#include "src/base/util.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define SKIPPED 77 /* the status that tells Automake so */

/* The alarm makes a hang a failure. */
#define RUN_TESTS(...)                                                                                                 \
	const struct CMUnitTest tests[] = { __VA_ARGS__ };                                                             \
	if (access("/proc/self", F_OK)) {                                                                              \
		print_message("needs /proc\n");                                                                        \
		return SKIPPED;                                                                                        \
	}                                                                                                              \
	alarm(120);                                                                                                    \
	return cmocka_run_group_tests(tests, NULL, NULL)

/* Property tests are seeded, so that a failure repeats. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return hash_word(0, ++*seed) % limit;
}

#define assert_contains(text, part)                                                                                    \
	do {                                                                                                           \
		if (!strstr(text, part))                                                                               \
			fail_msg("\"%s\" is not in \"%.300s\"", part, text);                                           \
	} while (0)

/* For a string that the call allocates. */
#define assert_new_string_equal(call, expected)                                                                        \
	do {                                                                                                           \
		AUTO_FREE char *actual = (call);                                                                       \
		assert_non_null(actual);                                                                               \
		assert_string_equal(actual, expected);                                                                 \
	} while (0)
