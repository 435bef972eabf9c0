/* What cells say of their data or their branch: each distinct detail once, by number. */
#pragma once

#include "events/record/data_src.h"
#include "src/base/map.h"
#include "src/base/vector.h"

#define NO_SAMPLE_ATTR 0

struct sample_attr {
	struct mem_branch_info facts;
	uint64_t id; /* the same for the same two names */

	/* The data and the DSO that it is a variable of, or empty; or where a branch comes from and goes to. */
	char *name, *other;
	bool in_use; /* set by whoever refers to it before sample_attrs_sweep */
};

struct sample_attrs {
	VECTOR(struct sample_attr) all; /* those without a name are free */
	VECTOR(uint32_t) unused;
	struct map numbers;
	size_t bytes;
};

/* What the details of some samples add up to. */
struct mem_branch_stats {
	uint64_t latency, timed; /* the cycles of the samples that have a latency, and how many those are */
	uint64_t levels[MEMORY_LEVEL_COUNT];
	uint64_t predicted, mispredicted;
};

void sample_attrs_init(struct sample_attrs *details);
void sample_attrs_deinit(struct sample_attrs *details);

uint32_t sample_attrs_intern(struct sample_attrs *details, struct mem_branch_info facts, const char *name,
                             const char *other);

/* The one that stands for all of its kind. */
uint32_t sample_attrs_fold(struct sample_attrs *details, uint32_t number);

/* Valid until the next is added. That of NO_SAMPLE_ATTR is of no kind. */
static inline struct sample_attr *sample_attrs_at(const struct sample_attrs *details, uint32_t number)
{
	return &details->all.items[number];
}

/* Frees those not marked in_use, and clears the marks. */
void sample_attrs_sweep(struct sample_attrs *details);

void mem_branch_stats_add(struct mem_branch_stats *sums, const struct mem_branch_info *facts, uint64_t samples);

/* These give NAN, or 0, where no sample tells. `sums` may be NULL. */
double mem_branch_stats_latency(const struct mem_branch_stats *sums);
double mem_branch_stats_mispredicted(const struct mem_branch_stats *sums);
uint64_t mem_branch_stats_with_level(const struct mem_branch_stats *sums);
