#include "src/profile/reclaim/resident.h"

#include <malloc.h>

#include "src/base/clock.h"
#include "src/base/file.h"

/* Where the tables of the programs that run take the whole budget, samples still get a part of it. */
#define LEAST_BUDGET_BYTES (4 * MIB)
enum {
	LEAST_BUDGET_PART = 4,
	HEADROOM_PART = 5 /* of the limit, for what a query takes for a moment and for a second's growth */
};

/* Trimming walks the heap, and gains nothing while the store is at its least. */
#define STUCK_PAUSE_NS (10 * SECOND)

static size_t read_anonymous_bytes(void)
{
	AUTO_FREE char *text = file_read("/proc/self/statm");
	char *rest = text ? strchr(text, ' ') : NULL;
	const uint64_t resident = rest ? strtoull(rest, &rest, 10) : 0, shared = rest ? strtoull(rest, NULL, 10) : 0;

	return (size_t)minus_or_zero(resident, shared) * (size_t)getpagesize();
}

static size_t least_budget(const struct resident *resident)
{
	return MAX(resident->full_budget / LEAST_BUDGET_PART, MIN(resident->full_budget, LEAST_BUDGET_BYTES));
}

static size_t goal_of(const struct resident *resident)
{
	return resident->limit - resident->limit / HEADROOM_PART;
}

static size_t budget_for(const struct resident *resident, size_t anonymous, size_t store_bytes)
{
	return CLAMP((size_t)minus_or_zero(store_bytes + goal_of(resident), anonymous), least_budget(resident),
	             resident->full_budget);
}

void resident_init(struct resident *resident, size_t limit, size_t budget)
{
	*resident = (struct resident){ .limit = limit, .budget = budget, .full_budget = budget };
}

bool resident_is_short(struct resident *resident, uint64_t time_ns, size_t store_bytes)
{
	if (!resident->limit || time_ns < resident->checked_ns + SECOND)
		return false;

	const size_t anonymous = read_anonymous_bytes();
	resident->checked_ns = time_ns;
	if (anonymous <= goal_of(resident)) {
		resident->budget = MAX(resident->budget, budget_for(resident, anonymous, store_bytes));
		return false;
	}
	return resident->budget > least_budget(resident) || time_ns > resident->trimmed_ns + STUCK_PAUSE_NS;
}

void resident_trim(struct resident *resident, size_t store_bytes)
{
	if (!resident->limit)
		return;
	malloc_trim(0);
	resident->trimmed_ns = resident->checked_ns;
	resident->budget = budget_for(resident, read_anonymous_bytes(), store_bytes);
}
