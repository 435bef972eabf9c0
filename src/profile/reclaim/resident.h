/*
 * Keeps ptop's resident memory within a limit. The store counts its own bytes, but symbol tables, tasks, cached
 * aggregates and the gaps in the heap are known only to the kernel. What they take is taken from the store's budget.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct resident {
	size_t limit;  /* of anonymous memory; 0 for none */
	size_t budget; /* what is left for the store */
	size_t full_budget;
	uint64_t checked_ns, trimmed_ns;
};

void resident_init(struct resident *resident, size_t limit, size_t budget);

/* Returns whether memory is short, so that caches should be emptied. It looks at most once a second. */
bool resident_is_short(struct resident *resident, uint64_t time_ns, size_t store_bytes);

/* Gives free pages back to the kernel, and sets the budget by what is resident then. */
void resident_trim(struct resident *resident, size_t store_bytes);
