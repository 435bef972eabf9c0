/* What cells say of their data or their branch: each distinct detail once, by number. */
#pragma once

#include "events/record/data_src.h"
#include "src/base/map.h"
#include "src/base/vector.h"

#define NO_DETAIL 0

struct detail {
	struct mem_branch_info facts;
	uint64_t id; /* the same for the same two names */

	/* The data and the DSO that it is a variable of, or empty; or where a branch comes from and goes to. */
	char *name, *other;
	bool in_use; /* set by whoever refers to it before details_sweep */
};

struct details {
	VECTOR(struct detail) all; /* those without a name are free */
	VECTOR(uint32_t) unused;
	struct map numbers;
	size_t bytes;
};

/* What the details of some samples add up to. */
struct detail_sums {
	uint64_t latency, timed; /* the cycles of the samples that have a latency, and how many those are */
	uint64_t levels[MEMORY_LEVEL_COUNT];
	uint64_t predicted, mispredicted;
};

void details_init(struct details *details);
void details_deinit(struct details *details);

uint32_t details_intern(struct details *details, struct mem_branch_info facts, const char *name, const char *other);

/* The one that stands for all of its kind. */
uint32_t details_fold(struct details *details, uint32_t number);

/* Valid until the next is added. That of NO_DETAIL is of no kind. */
static inline struct detail *details_at(const struct details *details, uint32_t number)
{
	return &details->all.items[number];
}

/* Frees those not marked in_use, and clears the marks. */
void details_sweep(struct details *details);

void detail_sums_add(struct detail_sums *sums, const struct mem_branch_info *facts, uint64_t samples);

/* These give NAN, or 0, where no sample tells. `sums` may be NULL. */
double detail_sums_latency(const struct detail_sums *sums);
double detail_sums_mispredicted(const struct detail_sums *sums);
uint64_t detail_sums_placed(const struct detail_sums *sums);
