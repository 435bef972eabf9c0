#include "events/generic.h"

#include <linux/perf_event.h>
#include <strings.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, 0, COMPUTED_NONE
#define SOFTWARE(config, usual_period) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, usual_period, COMPUTED_NONE
#define COMPUTED(config, kind) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, 1, COMPUTED_##kind

/* clang-format off */
#define CACHE_CONFIG(cache, operation, result) \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
	PERF_COUNT_HW_CACHE_RESULT_##result << 16, 0, COMPUTED_NONE

#define CACHE_OPERATION(name, cache, level, operation, one, many, words) \
	{ name "-" many, NULL, NULL, CACHE_CONFIG(cache, operation, ACCESS), words " that go to " level }, \
	{ name "-" one "-misses", NULL, NULL, CACHE_CONFIG(cache, operation, MISS), words " that miss " level }

#define CACHE(name, cache, level) \
	CACHE_OPERATION(name, cache, level, READ, "load", "loads", "Reads"), \
	CACHE_OPERATION(name, cache, level, WRITE, "store", "stores", "Writes"), \
	CACHE_OPERATION(name, cache, level, PREFETCH, "prefetch", "prefetches", "Prefetches")

/* The usual periods are prime, so that sampling does not synchronize with a loop. */
const struct generic_event generic_events[] = {
	{ "cycles", "cpu-cycles", "Cycles", HARDWARE(CPU_CYCLES), "Clock cycles of a core that is not idle" },
	{ "instructions", NULL, "Instr", HARDWARE(INSTRUCTIONS), "Instructions that were completed" },
	{ "cache-references", NULL, "CacheRef", HARDWARE(CACHE_REFERENCES), "Accesses to a cache; the CPU chooses which" },
	{ "cache-misses", NULL, "CacheMiss", HARDWARE(CACHE_MISSES), "Misses in a cache; the CPU chooses which" },
	{ "branches", "branch-instructions", "Branches", HARDWARE(BRANCH_INSTRUCTIONS), "Branch instructions" },
	{ "branch-misses", NULL, "BrMiss", HARDWARE(BRANCH_MISSES), "Branches that were mispredicted" },
	{ "bus-cycles", NULL, "BusCyc", HARDWARE(BUS_CYCLES), "Cycles of the bus clock" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", "StallFE", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles spent waiting for instructions" },
	{ "stalled-cycles-backend", "idle-cycles-backend", "StallBE", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles spent waiting for data or execution units" },
	{ "ref-cycles", NULL, "RefCyc", HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed frequency, whatever the core's is" },

	{ "cpu-clock", NULL, NULL, SOFTWARE(CPU_CLOCK, 0), "Time on a CPU, by a timer" },
	{ "task-clock", NULL, NULL, SOFTWARE(TASK_CLOCK, 0), "Time on a CPU, by the task's own clock" },
	{ "page-faults", "faults", "Faults", SOFTWARE(PAGE_FAULTS, 97), "Page faults of any kind" },
	{ "minor-faults", NULL, "MinFlt", SOFTWARE(PAGE_FAULTS_MIN, 97), "Page faults that needed no I/O" },
	{ "major-faults", NULL, "MajFlt", SOFTWARE(PAGE_FAULTS_MAJ, 1), "Page faults that waited for I/O" },
	{ "context-switches", "cs", "Switch", SOFTWARE(CONTEXT_SWITCHES, 31), "Times that a task left its CPU" },
	{ "cpu-migrations", "migrations", "Migr", SOFTWARE(CPU_MIGRATIONS, 3), "Times that a task moved to another CPU" },
	{ "alignment-faults", NULL, "AlignFlt", SOFTWARE(ALIGNMENT_FAULTS, 3), "Unaligned accesses that the kernel mended" },
	{ "emulation-faults", NULL, "EmulFlt", SOFTWARE(EMULATION_FAULTS, 3), "Instructions that the kernel emulated" },
	{ "off-cpu", "offcpu", "Blocked", COMPUTED(CONTEXT_SWITCHES, OFF_CPU), "Time spent blocked: on a lock, asleep or for I/O" },
	{ "cpu-wait", NULL, "Queued", COMPUTED(CONTEXT_SWITCHES, CPU_WAIT),
	  "Time spent waiting for a CPU, once woken or preempted" },
	{ "syscalls", NULL, "Syscalls", COMPUTED(BPF_OUTPUT, SYSCALLS), "System calls, with their errors and times" },
	{ "wall", NULL, "Wall", COMPUTED(DUMMY, WALL), "Elapsed time, divided among the threads that ran" },

	CACHE("L1-dcache", L1D, "the first-level data cache"),
	CACHE("L1-icache", L1I, "the first-level instruction cache"),
	CACHE("LLC", LL, "the last-level cache"),
	CACHE("dTLB", DTLB, "the data TLB"),
	CACHE("iTLB", ITLB, "the instruction TLB"),
	CACHE("branch", BPU, "the branch predictor"),
	CACHE("node", NODE, "the local node's memory"),
	{ NULL, NULL, NULL, 0, 0, 0, COMPUTED_NONE, NULL },
};
/* clang-format on */

const struct generic_event *generic_find(const char *name, const char **spelling)
{
	for (const struct generic_event *known = generic_events; known->name; known++) {
		const bool is_alias = known->alias && strcasecmp(name, known->alias) == 0;

		if (!is_alias && strcasecmp(name, known->name) != 0)
			continue;
		if (spelling)
			*spelling = is_alias ? known->alias : known->name;
		return known;
	}
	return NULL;
}

const struct generic_event *generic_decode(uint32_t type, uint64_t config)
{
	for (const struct generic_event *generic = generic_events; generic->name; generic++)
		if (generic->type == type && generic->config == config && !generic->computed)
			return generic;
	return NULL;
}
