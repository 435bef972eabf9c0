/* The store's budget follows what the rest of the process has resident. */
#include "tests/unit/unit.h"

#include <sys/mman.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/profile/reclaim/resident.h"

#define BUDGET (64 * MIB)

static size_t anonymous_bytes(void)
{
	AUTO_FREE char *status = file_read("/proc/self/status");

	return strtoull(strstr(status, "RssAnon:") + strlen("RssAnon:"), NULL, 10) * KIB;
}

static void *take(size_t size)
{
	void *const memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

/* A fifth of the limit is headroom, so this one leaves just room for a full store. */
TEST(what_others_take_comes_out_of_the_budget_down_to_a_quarter_and_returns)
{
	void *const store = take(BUDGET);
	struct resident resident;

	resident_init(&resident, (anonymous_bytes() + 4 * MIB) / 4 * 5, BUDGET);
	assert_false(resident_is_short(&resident, SECOND, BUDGET));
	assert_int_equal(resident.budget, BUDGET);

	void *const symbols = take(24 * MIB);
	assert_false(resident_is_short(&resident, SECOND + 1, BUDGET)); /* it has only just looked */
	assert_true(resident_is_short(&resident, 2 * SECOND, BUDGET));
	resident_trim(&resident, BUDGET);
	assert_in_range(resident.budget, BUDGET - 24 * MIB, BUDGET - 16 * MIB);

	void *const more = take(BUDGET);
	assert_true(resident_is_short(&resident, 3 * SECOND, BUDGET));
	resident_trim(&resident, BUDGET);
	assert_int_equal(resident.budget, BUDGET / 4);
	assert_false(resident_is_short(&resident, 4 * SECOND, BUDGET)); /* trimming again would gain nothing */

	munmap(more, BUDGET);
	munmap(symbols, 24 * MIB);
	assert_false(resident_is_short(&resident, 5 * SECOND, BUDGET));
	assert_int_equal(resident.budget, BUDGET);
	munmap(store, BUDGET);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(what_others_take_comes_out_of_the_budget_down_to_a_quarter_and_returns));
}
