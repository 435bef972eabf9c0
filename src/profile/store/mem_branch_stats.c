#include "src/profile/store/mem_branch_stats.h"

#include <math.h>

void mem_branch_stats_add(struct mem_branch_stats *sums, const struct mem_branch_info *facts, uint64_t samples)
{
	sums->latency += samples * facts->latency;
	sums->timed += facts->latency ? samples : 0;
	sums->levels[facts->level] += samples;
	sums->predicted += facts->outcome == OUTCOME_PREDICTED ? samples : 0;
	sums->mispredicted += facts->outcome == OUTCOME_MISPREDICTED ? samples : 0;
}

double mem_branch_stats_latency(const struct mem_branch_stats *sums)
{
	return sums && sums->timed ? (double)sums->latency / (double)sums->timed : (double)NAN;
}

double mem_branch_stats_mispredicted(const struct mem_branch_stats *sums)
{
	const uint64_t known = sums ? sums->predicted + sums->mispredicted : 0;

	return known ? 100 * (double)sums->mispredicted / (double)known : (double)NAN;
}

uint64_t mem_branch_stats_with_level(const struct mem_branch_stats *sums)
{
	uint64_t placed = 0;

	for (size_t level = MEMORY_UNKNOWN + 1; sums && level < MEMORY_LEVEL_COUNT; level++)
		placed += sums->levels[level];
	return placed;
}
