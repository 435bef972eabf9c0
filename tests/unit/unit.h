/* What every unit test starts from. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "src/base/hash.h"
#include "src/base/util.h"
#include "symbols/helpers/spawner.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#ifdef __SANITIZE_THREAD__
/* A spawner that a test has killed is forked again when there are threads. */
__attribute__((weak)) const char *__tsan_default_options(void)
{
	return "die_after_fork=0";
}
#endif

#define SKIPPED 77 /* the status that tells Automake so */

/* Says what is missing. Returns false if PTOP_ALLOWED_SKIPS names a file that has no line "NAME: REASON" for it. */
static inline bool may_skip_without(const char *name)
{
	const char *const path = getenv("PTOP_ALLOWED_SKIPS");
	const size_t length = strlen(name);

	print_message("needs %s\n", name);
	if (!path || !*path)
		return true;

	AUTO_FCLOSE FILE *list = fopen(path, "re");
	for (char line[512]; list && fgets(line, sizeof(line), list);)
		if (strncmp(line, name, length) == 0 && strncmp(line + length, ": ", 2) == 0)
			return true;
	print_error("%s does not allow a skip for %s\n", path, name);
	return false;
}

/* The only way for a test to skip. `name` is the missing tool, library or feature. */
static inline void skip_without(const char *name)
{
	if (!may_skip_without(name))
		fail();
	skip();
}
#undef skip

/* The alarm makes a hang a failure. The spawner comes before any thread, as a sanitizer's locks do not survive fork. */
#define RUN_TESTS(...)                                                                                                 \
	const struct CMUnitTest tests[] = { __VA_ARGS__ };                                                             \
	if (access("/proc/self", F_OK))                                                                                \
		return may_skip_without("/proc") ? SKIPPED : 1;                                                        \
	spawner_start();                                                                                               \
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
