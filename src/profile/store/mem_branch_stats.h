/* What the hardware says of the data accesses or the branches of some samples, added up. */
#pragma once

#include "events/record/data_src.h"

struct mem_branch_stats {
	uint64_t latency, timed; /* the cycles of the samples that have a latency, and how many those are */
	uint64_t levels[MEMORY_LEVEL_COUNT];
	uint64_t predicted, mispredicted;
};

void mem_branch_stats_add(struct mem_branch_stats *sums, const struct mem_branch_info *facts, uint64_t samples);

/* The mean latency, the percent mispredicted, and the samples with a level. NAN or 0 if `sums` is NULL or has none. */
double mem_branch_stats_latency(const struct mem_branch_stats *sums);
double mem_branch_stats_mispredicted(const struct mem_branch_stats *sums);
uint64_t mem_branch_stats_with_level(const struct mem_branch_stats *sums);
