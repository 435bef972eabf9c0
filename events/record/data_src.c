#include "events/record/data_src.h"

#include <linux/perf_event.h>

/* Newer CPUs report the level as a number (mem_lvl_num), and older ones as a bit (mem_lvl). */
enum memory_level memory_level_of(uint64_t data_source)
{
	static const struct {
		uint64_t number, bits;
	} levels[MEMORY_LEVEL_COUNT] = {
		[MEMORY_L1] = { PERF_MEM_LVLNUM_L1, PERF_MEM_LVL_L1 },
		[MEMORY_FILL_BUFFER] = { PERF_MEM_LVLNUM_LFB, PERF_MEM_LVL_LFB },
		[MEMORY_L2] = { PERF_MEM_LVLNUM_L2, PERF_MEM_LVL_L2 },
		[MEMORY_L3] = { PERF_MEM_LVLNUM_L3, PERF_MEM_LVL_L3 },
		[MEMORY_RAM] = { PERF_MEM_LVLNUM_RAM, PERF_MEM_LVL_LOC_RAM },
		[MEMORY_REMOTE] = { 0, PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 | PERF_MEM_LVL_REM_CCE1 |
		                               PERF_MEM_LVL_REM_CCE2 },
		[MEMORY_OTHER] = { 0, PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC },
	};
	const union perf_mem_data_src source = { .val = data_source };
	const uint64_t number = source.mem_lvl_num == PERF_MEM_LVLNUM_NA ? 0 : source.mem_lvl_num;

	if (source.mem_remote)
		return MEMORY_REMOTE;
	if ((source.mem_lvl & (PERF_MEM_LVL_MISS | PERF_MEM_LVL_HIT)) == PERF_MEM_LVL_MISS)
		return MEMORY_MISS;
	for (enum memory_level level = 0; level < MEMORY_LEVEL_COUNT; level++)
		if (number ? number == levels[level].number : source.mem_lvl & levels[level].bits)
			return level;
	return number ? MEMORY_OTHER : MEMORY_UNKNOWN;
}

const char *memory_level_name(enum memory_level level)
{
	static const char *const names[MEMORY_LEVEL_COUNT] = { "unknown", "L1",     "LFB",  "L2",   "L3",
		                                               "RAM",     "remote", "miss", "other" };

	return names[level];
}
