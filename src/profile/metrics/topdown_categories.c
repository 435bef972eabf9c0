#include "src/profile/metrics/topdown_categories.h"

#include <string.h>
#include <strings.h>

#include "src/base/text.h"

/* clang-format off */
const struct topdown_info topdown_infos[TOPDOWN_CATEGORIES] = {
	[TOPDOWN_SLOTS] = { "topdown-slots", "Slots", "", TOPDOWN_SLOTS,
		"The pipeline's slots: chances to start one operation", "", "" },

	[TOPDOWN_RETIRING] = { "retiring", "Ret%", "retiring", TOPDOWN_SLOTS,
		"Percent of slots that do useful work",
		"The core hardly waits. The time goes into the number of instructions.",
		"Do less: a better algorithm, results that are kept, vector instructions." },
	[TOPDOWN_BAD_SPECULATION] = { "bad-speculation", "Spec%", "speculation", TOPDOWN_SLOTS,
		"Percent of slots lost to wrong guesses",
		"The core throws work away, mostly after it has guessed a branch wrongly.",
		"Make branches predictable: sort or group the data, or compute without a branch." },
	[TOPDOWN_FRONTEND] = { "frontend-bound", "FE%", "frontend", TOPDOWN_SLOTS,
		"Percent of slots that wait for instructions",
		"The core waits for instructions to be fetched and decoded.",
		"Make the hot code smaller and keep it together: profile-guided optimization, BOLT, less inlining." },
	[TOPDOWN_BACKEND] = { "backend-bound", "BE%", "backend", TOPDOWN_SLOTS,
		"Percent of slots that wait for data or execution units",
		"The core waits for data from memory, or for earlier operations to finish.",
		"Look for cache misses, divisions and long chains of dependent operations." },
	[TOPDOWN_SMT] = { "smt-contention", "SMT%", "smt", TOPDOWN_SLOTS,
		"Percent of slots that go to the core's other thread",
		"The other hardware thread of the core takes the slots.",
		"Give the thread a core of its own, if its latency matters more than the machine's throughput." },

	[TOPDOWN_HEAVY] = { "heavy-operations", "Heavy%", "heavy-ops", TOPDOWN_RETIRING,
		"Percent of slots for instructions of several operations, or from microcode",
		"The core is busy with instructions that take several operations, or microcode.",
		"Look for gathers, string instructions on short data, and denormal numbers." },
	[TOPDOWN_LIGHT] = { "light-operations", "Light%", "retiring", TOPDOWN_RETIRING,
		"Percent of slots for plain instructions",
		"The core hardly waits. The time goes into the number of instructions.",
		"Do less: a better algorithm, results that are kept, vector instructions." },
	[TOPDOWN_MISPREDICTS] = { "branch-mispredicts", "Mispr%", "mispredicts", TOPDOWN_BAD_SPECULATION,
		"Percent of slots lost to mispredicted branches",
		"The core guesses branches wrongly, and throws the work after them away.",
		"Make branches predictable: sort or group the data, or compute without a branch." },
	[TOPDOWN_CLEARS] = { "machine-clears", "Clear%", "clears", TOPDOWN_BAD_SPECULATION,
		"Percent of slots lost to other restarts of the pipeline",
		"The core restarts its pipeline, as when another core writes to a line that it has read, or code changes.",
		"Keep data that different threads write on different cache lines, and data apart from code." },
	[TOPDOWN_FETCH_LATENCY] = { "fetch-latency", "FLat%", "fetch", TOPDOWN_FRONTEND,
		"Percent of slots in cycles in which no instruction arrives",
		"No instructions arrive: they miss the instruction cache or TLB, or fetching restarts after branches.",
		"Keep hot code together (profile-guided optimization, BOLT), and put large programs on huge pages." },
	[TOPDOWN_FETCH_BANDWIDTH] = { "fetch-bandwidth", "FBw%", "decode", TOPDOWN_FRONTEND,
		"Percent of slots in cycles in which too few instructions arrive",
		"Instructions arrive, but too few: the decoders or many taken branches limit them.",
		"Shrink the hot loop to fit the cache of decoded operations, align it, and let the usual case fall through." },
	[TOPDOWN_MEMORY] = { "memory-bound", "Mem%", "memory", TOPDOWN_BACKEND,
		"Percent of slots that wait for loads and stores",
		"The core waits for loads and stores, mostly for those that miss the caches.",
		"Touch less memory, and in order: smaller structures, arrays for lists, blocking, prefetching, huge pages." },
	[TOPDOWN_CORE] = { "core-bound", "Core%", "core", TOPDOWN_BACKEND,
		"Percent of slots that wait for execution units",
		"Operations wait for each other's results, or for a busy execution unit such as the divider.",
		"Break up chains of dependent operations (several accumulators), avoid divisions, use vector instructions." },
};
/* clang-format on */

const char *const topdown_level_names[MAX_TOPDOWN_LEVEL + 1] = { NULL, "topdown", "topdown-2" };

enum topdown_category topdown_category_find(const char *name, size_t length)
{
	enum topdown_category category = 0;

	while (category < TOPDOWN_CATEGORIES &&
	       (strncmp(topdown_infos[category].name, name, length) != 0 || topdown_infos[category].name[length]))
		category++;
	return category;
}

uint32_t topdown_level_find(const char *name)
{
	AUTO_FREE char *copy = estrdup(name);
	const char *const trimmed = text_trim(copy);
	uint32_t level = MAX_TOPDOWN_LEVEL;

	while (level && strcasecmp(trimmed, topdown_level_names[level]) != 0)
		level--;
	return level;
}
