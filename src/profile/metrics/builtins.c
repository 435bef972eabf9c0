#include "src/profile/metrics/builtins.h"

#include <string.h>

#include "src/base/util.h"

/* Each of these three macros gives a row its `is_for_code` and `on_request`. */
#define ANY_ROWS true, false

/* The time and the event fall in different code: a fault's time in the kernel, say, and the fault in user code. */
#define NOT_BY_CODE false, false

#define ON_REQUEST true, true

/* clang-format off */
const struct builtin_metric builtin_metrics[] = {
	{ "ipc", "IPC", "[instructions]/[cycles]", ANY_ROWS, 0.7, 0.35,
	  "Instructions for each cycle" },
	{ "cache-mpki", "Miss/ki", "[cache-misses]/[instructions]*1000", ANY_ROWS, 5, 20,
	  "Cache misses for each thousand instructions" },
	{ "branch-mpki", "BrM/ki", "[branch-misses]/[instructions]*1000", ANY_ROWS, 7, 20,
	  "Mispredicted branches for each thousand instructions" },
	{ "cache-miss-rate", "Miss%", "[cache-misses]/[cache-references]*100", ANY_ROWS, 40, 70,
	  "Percent of cache references that miss" },
	{ "branch-miss-rate", "BrM%", "[branch-misses]/[branches]*100", ANY_ROWS, 5, 10,
	  "Percent of branches that are mispredicted" },
	{ "frontend-stalls", "Front%", "[stalled-cycles-frontend]/[cycles]*100", ANY_ROWS, 30, 50,
	  "Percent of cycles spent waiting for instructions" },
	{ "backend-stalls", "Back%", "[stalled-cycles-backend]/[cycles]*100", ANY_ROWS, 50, 75,
	  "Percent of cycles spent waiting for data or execution units" },
	{ "l1d-mpki", "L1d/ki", "[L1-dcache-load-misses]/[instructions]*1000", ANY_ROWS, 40, 100,
	  "First-level data cache misses for each thousand instructions" },
	{ "l1d-miss-rate", "L1d%", "[L1-dcache-load-misses]/[L1-dcache-loads]*100", ANY_ROWS, 10, 25,
	  "Percent of reads that miss the first-level data cache" },
	{ "l1i-mpki", "L1i/ki", "[L1-icache-load-misses]/[instructions]*1000", ANY_ROWS, 20, 50,
	  "Instruction cache misses for each thousand instructions" },
	{ "llc-mpki", "LLC/ki", "[LLC-load-misses]/[instructions]*1000", ANY_ROWS, 3, 10,
	  "Last-level cache misses for each thousand instructions" },
	{ "llc-miss-rate", "LLC%", "[LLC-load-misses]/[LLC-loads]*100", ANY_ROWS, 40, 70,
	  "Percent of reads of the last-level cache that miss" },
	{ "dtlb-mpki", "dTLB/ki", "[dTLB-load-misses]/[instructions]*1000", ANY_ROWS, 2, 10,
	  "Data TLB misses for each thousand instructions" },
	{ "dtlb-miss-rate", "dTLB%", "[dTLB-load-misses]/[dTLB-loads]*100", ANY_ROWS, 0, 0,
	  "Percent of reads of the data TLB that miss" },
	{ "itlb-mpki", "iTLB/ki", "[iTLB-load-misses]/[instructions]*1000", ANY_ROWS, 0.5, 2,
	  "Instruction TLB misses for each thousand instructions" },
	{ "cpi", "CPI", "[cycles]/[instructions]", ON_REQUEST, 1.4, 2.9,
	  "Cycles for each instruction" },
	{ "ghz", "GHz", "[cycles]/[cpu-clock]", ON_REQUEST, 0, 0,
	  "Clock frequency while running" },
	{ "faults-per-ms", "Flt/ms", "[page-faults]/[cpu-clock]*1e6", NOT_BY_CODE, 100, 300,
	  "Page faults for each CPU-millisecond" },
	{ "switches-per-ms", "Sw/ms", "[context-switches]/[cpu-clock]*1e6", NOT_BY_CODE, 20, 100,
	  "Context switches for each CPU-millisecond" },
	{ "major-faults-per-ms", "MajF/ms", "[major-faults]/[cpu-clock]*1e6", NOT_BY_CODE, 0.1, 1,
	  "Page faults with I/O for each CPU-millisecond" },
	{ "migrations-per-ms", "Migr/ms", "[cpu-migrations]/[cpu-clock]*1e6", NOT_BY_CODE, 2, 10,
	  "Moves between CPUs for each CPU-millisecond" },
	{ NULL, NULL, NULL, 0, false, 0, 0, NULL },
};

/* The kernel's cache-misses are those of the last level on Intel, of the second on AMD and of the first on Arm. */
static const struct builtin_metric variants[VENDOR_COUNT][2] = {
	[VENDOR_AMD] = {
		{ "cache-mpki", "L2Miss/ki", "[cache-misses]/[instructions]*1000", ANY_ROWS, 15, 50,
		  "Second-level cache misses for each thousand instructions" },
		{ "cache-miss-rate", "L2Miss%", "[cache-misses]/[cache-references]*100", ANY_ROWS, 40, 70,
		  "Percent of references to the second-level cache that miss" },
	},
	[VENDOR_ARM] = {
		{ "cache-mpki", "L1Miss/ki", "[cache-misses]/[instructions]*1000", ANY_ROWS, 40, 100,
		  "First-level data cache misses for each thousand instructions" },
		{ "cache-miss-rate", "L1Miss%", "[cache-misses]/[cache-references]*100", ANY_ROWS, 10, 25,
		  "Percent of references to the first-level data cache that miss" },
	},
};
/* clang-format on */

const struct builtin_metric *builtin_for_vendor(const struct builtin_metric *builtin, enum cpu_vendor vendor)
{
	for (size_t i = 0; i < ARRAY_SIZE(variants[vendor]); i++)
		if (variants[vendor][i].name && strcmp(variants[vendor][i].name, builtin->name) == 0)
			return &variants[vendor][i];
	return builtin;
}
