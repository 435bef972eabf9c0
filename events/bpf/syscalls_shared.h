/* The maps of sums.bpf.h, as both the programs and their loader see them. */
#pragma once

#include "events/bpf/causes.h"

enum {
	SUM_MAPS = 2, /* the programs write to one while ptop empties the other */
	CACHED_SUMS = 32
};

struct sum_key {
	uint64_t site, resource;
	int32_t pid, tid;
	uint16_t syscall, error, cpu;
	uint8_t resource_kind, bucket;
	uint64_t slice_end_ns;
};

/* The key has the CPU, so a sum has only one writer. */
struct sum {
	uint64_t count, total_ns, longest_ns, last_ns, cgroup;
};

/* The calls in here are in no map yet. A count of 0 means that there are none. */
struct cached_sum {
	struct sum_key key;
	struct sum sum;
};

/* ptop maps this struct and the next into its memory. */
struct syscall_control {
	uint64_t step_ns, phase_ns; /* a slice begins when the time plus the phase is a multiple of the step */
	uint64_t filled[SUM_MAPS];  /* the number of sums in each map */
	uint32_t current;           /* the map to write to */
	uint32_t nearly_full;       /* from this number of sums on, new ones get coarser keys */
	uint32_t max_samples;
};

/* Only its own CPU writes to this, but ptop empties a cache together with its map. */
struct syscall_cpu {
	uint64_t sequence; /* is odd while a program uses a map of sums */
	uint64_t lost;     /* calls for which there was no room */
	uint64_t unpaired; /* calls of known threads of which only the entry or only the exit was seen */
	uint64_t has_cached[SUM_MAPS];
	struct cached_sum cached[SUM_MAPS][CACHED_SUMS];
	uint64_t padding[11]; /* keeps CPUs out of each other's cache lines */
};
