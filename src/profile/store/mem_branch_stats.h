/* Adds up what the hardware reports about the data accesses or the branches of a set of samples. */
#pragma once

#include "events/record/data_src.h"

struct mem_branch_stats {
	uint64_t latency, timed; /* the total latency in cycles, and the number of samples that have one */
	uint64_t levels[MEMORY_LEVEL_COUNT];
	uint64_t predicted, mispredicted;
};

void mem_branch_stats_add(struct mem_branch_stats *stats, const struct mem_branch_info *info, uint64_t samples);

/*
 * These return the mean latency, the percentage of mispredicted branches, and the number of samples with a known memory
 * level. If `stats` is NULL or has no such samples, the first two return NAN and the third 0.
 */
double mem_branch_stats_latency(const struct mem_branch_stats *stats);
double mem_branch_stats_mispredicted(const struct mem_branch_stats *stats);
uint64_t mem_branch_stats_with_level(const struct mem_branch_stats *stats);
