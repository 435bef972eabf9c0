#include "src/profile/store/mem_branch_stats.h"

#include <math.h>

void mem_branch_stats_add(struct mem_branch_stats *stats, const struct mem_branch_info *info, uint64_t samples)
{
	stats->latency += samples * info->latency;
	stats->timed += info->latency ? samples : 0;
	stats->levels[info->level] += samples;
	stats->predicted += info->outcome == OUTCOME_PREDICTED ? samples : 0;
	stats->mispredicted += info->outcome == OUTCOME_MISPREDICTED ? samples : 0;
}

double mem_branch_stats_latency(const struct mem_branch_stats *stats)
{
	return stats && stats->timed ? (double)stats->latency / (double)stats->timed : (double)NAN;
}

double mem_branch_stats_mispredicted(const struct mem_branch_stats *stats)
{
	const uint64_t known = stats ? stats->predicted + stats->mispredicted : 0;

	return known ? 100 * (double)stats->mispredicted / (double)known : (double)NAN;
}

uint64_t mem_branch_stats_with_level(const struct mem_branch_stats *stats)
{
	uint64_t samples = 0;

	for (size_t level = MEMORY_UNKNOWN + 1; stats && level < MEMORY_LEVEL_COUNT; level++)
		samples += stats->levels[level];
	return samples;
}
