/* Decodes what the hardware reports about one memory access or one branch. */
#pragma once

#include "src/base/util.h"

/* The level of the memory hierarchy that served an access. */
enum memory_level {
	MEMORY_UNKNOWN,
	MEMORY_L1,
	MEMORY_FILL_BUFFER,
	MEMORY_L2,
	MEMORY_L3,
	MEMORY_RAM,
	MEMORY_REMOTE,
	MEMORY_MISS, /* some level beyond the cache that missed */
	MEMORY_OTHER,
	MEMORY_LEVEL_COUNT
};

enum branch_outcome {
	OUTCOME_UNKNOWN,
	OUTCOME_PREDICTED,
	OUTCOME_MISPREDICTED
};

/* This struct is hashed as bytes, so it must have no padding. */
struct mem_branch_info {
	uint32_t latency; /* in cycles; 0 if unknown */
	uint16_t kind;    /* enum sample_attr_kind */
	uint8_t level, outcome;
};

/* `data_source` is the PERF_SAMPLE_DATA_SRC field of a sample. */
enum memory_level memory_level_of(uint64_t data_source);

const char *memory_level_name(enum memory_level level);

/* This assumes a 64-bit machine. */
static inline bool address_is_kernel(uint64_t address)
{
	return address > INT64_MAX;
}
