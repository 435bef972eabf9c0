/*
 * The rows of a query before they are made. Putting these in order is cheap, and only those that are asked for then
 * get their labels and their metrics.
 */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* One profile's part of an answer: the query's own, or its baseline's. The snapshot has its events and metrics. */
struct side {
	struct aggregate *aggregate;
	struct snapshot *snapshot;
};

/* The places of its groups, plus one; 0 where a side has none. */
struct candidate {
	double key; /* what it is sorted by first, upwards; at first its count of the sort event, negated
	             */
	uint32_t now, before;
};

/* The rows that match one of the baseline's: more than one if they differ only in what a name does not tell. */
struct match {
	uint64_t count;
	size_t rows;
};

struct candidates {
	struct side now, before; /* the second is empty without a baseline */
	VECTOR(struct candidate) all;
	struct match *matches;      /* by the place of the baseline's group */
	int32_t events[MAX_EVENTS]; /* the baseline's place for each of ours, or -1 */

	/* Room for the figures of one row. */
	struct tally no_tallies[MAX_EVENTS];
	struct estimate *metrics, *metrics_before;
	struct delta *deltas;
};

/* Lists those that pass the filter and the percent limit, and sums them up in the snapshot. */
void candidates_init(struct candidates *candidates, struct side now, struct side before);
void candidates_deinit(struct candidates *candidates);

/* The group that has its labels: its own or, if it has vanished, the baseline's. */
static inline struct aggregate_entry *candidate_entry(const struct candidates *candidates,
                                                      const struct candidate *candidate, struct aggregate **aggregate)
{
	*aggregate = candidate->now ? candidates->now.aggregate : candidates->before.aggregate;
	return map_at(&(*aggregate)->entries.all, (candidate->now ? candidate->now : candidate->before) - 1);
}

/*
 * For a walk that reads names and has come to this place: groups and names lie all over the memory. gcc drops a call
 * that only prefetches, unless it is inlined first.
 */
static inline __attribute__((always_inline)) void candidates_fetch_ahead(const struct candidates *candidates,
                                                                         size_t place, int32_t direction)
{
	const size_t far = place + (size_t)(24 * direction), near = place + (size_t)(12 * direction);
	struct aggregate *aggregate;

	if (far >= candidates->all.count || near >= candidates->all.count)
		return;
	__builtin_prefetch(&candidate_entry(candidates, &candidates->all.items[far], &aggregate)->name);
	__builtin_prefetch(candidate_entry(candidates, &candidates->all.items[near], &aggregate)->name);
}

/* NULL if it has vanished. */
static inline const struct aggregate_entry *candidate_now(const struct candidates *candidates,
                                                          const struct candidate *candidate)
{
	return candidate->now ? map_at(&candidates->now.aggregate->entries.all, candidate->now - 1) : NULL;
}

/* Its share of the baseline; 0 without one. */
double candidate_percent_before(const struct candidates *candidates, const struct candidate *candidate);

/* Fills in the row's figures. What they point to is valid until the next call. */
void candidate_figures(const struct candidates *candidates, const struct candidate *candidate, struct row *row);
