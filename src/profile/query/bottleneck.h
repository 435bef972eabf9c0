/* Reads the results of top-down analysis from the metrics of a row, a line or the whole target. */
#pragma once

#include "src/profile/query/snapshot.h"

/* `estimates` has one for each of the snapshot's metrics, or is NULL for the whole target. */
struct topdown_result {
	const struct snapshot *snapshot;
	const struct topdown_summary *cores; /* one of snapshot->topdown */
	const struct estimate *estimates;
};

static inline struct topdown_result topdown_of(const struct snapshot *snapshot, const struct estimate *estimates)
{
	return (struct topdown_result){ snapshot, snapshot->topdown.items, estimates };
}

/* The value is NAN if the category is not measured, or has too few samples. */
struct estimate topdown_estimate(const struct topdown_result *result, enum topdown_category category);

/* Whether all of level 1 has values. */
bool topdown_is_known(const struct topdown_result *result);

/* Returns why any of its metrics is unreliable, or NULL. */
const char *topdown_unreliable_reason(const struct topdown_result *result);

struct bottleneck {
	const char *word;               /* NULL if the samples are too few to tell */
	enum topdown_category category; /* TOPDOWN_SLOTS if no single category stands out */
};

/* Returns the largest loss of slots, as deep as it is ahead of the next by more than their errors. */
struct bottleneck topdown_bottleneck(const struct topdown_result *result);
