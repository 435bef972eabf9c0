/*
 * A candidate is a small handle for a row that has not been built yet. Candidates are cheap to filter and sort, and
 * only those in the viewport become rows with labels and metrics.
 */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/*
 * The result of a query on one profile, be it the current one or the baseline. The snapshot has its events and metrics.
 */
struct query_result {
	struct aggregate *aggregate;
	struct snapshot *snapshot;
};

struct candidate {
	double key;           /* the primary sort key, ascending; initially minus the sort event's count */
	uint32_t now, before; /* the index plus one of its entry in each aggregate; 0 if there is none */
};

/* The current rows that match one entry of the baseline. There are several if their names are the same. */
struct baseline_match {
	uint64_t count;
	size_t rows;
};

struct candidates {
	struct query_result now, before; /* `before` is zeroed without a baseline */
	VECTOR(struct candidate) all;
	struct baseline_match *matches; /* by candidate.before */
	int32_t events[MAX_EVENTS];     /* the baseline's index for each current event, or -1 */

	/* Scratch space for candidate_values. */
	struct tally no_tallies[MAX_EVENTS];
	struct estimate *metrics, *metrics_before;
	struct delta *deltas;
};

/* Lists the entries that pass the filter and the percent limit, and puts their number and share in the snapshot. */
void candidates_init(struct candidates *candidates, struct query_result now, struct query_result before);
void candidates_deinit(struct candidates *candidates);

/*
 * Returns the entry that has the candidate's labels, and its aggregate: the current one or, if the row has vanished,
 * the baseline's.
 */
static inline struct aggregate_entry *candidate_entry(const struct candidates *candidates,
                                                      const struct candidate *candidate, struct aggregate **aggregate)
{
	*aggregate = candidate->now ? candidates->now.aggregate : candidates->before.aggregate;
	if (!*aggregate) /* tells clang-tidy that a row can have vanished only if there is a baseline */
		__builtin_unreachable();
	return map_at(&(*aggregate)->entries.all, (candidate->now ? candidate->now : candidate->before) - 1);
}

/*
 * Prefetches for a loop that reads names and has reached this index, as entries and names are scattered in memory. gcc
 * drops a call that only prefetches, unless it is inlined first.
 */
static inline __attribute__((always_inline)) void candidates_prefetch(const struct candidates *candidates, size_t index,
                                                                      int32_t direction)
{
	const size_t far = index + (size_t)(24 * direction), near = index + (size_t)(12 * direction);
	struct aggregate *aggregate;

	if (far >= candidates->all.count || near >= candidates->all.count)
		return;
	__builtin_prefetch(&candidate_entry(candidates, &candidates->all.items[far], &aggregate)->name);
	__builtin_prefetch(candidate_entry(candidates, &candidates->all.items[near], &aggregate)->name);
}

/* Returns the current entry, or NULL if the row is only in the baseline. */
static inline const struct aggregate_entry *candidate_now(const struct candidates *candidates,
                                                          const struct candidate *candidate)
{
	return candidate->now ? map_at(&candidates->now.aggregate->entries.all, candidate->now - 1) : NULL;
}

/* Returns the row's share in the baseline, or 0 if it has none. */
double candidate_percent_before(const struct candidates *candidates, const struct candidate *candidate);

/* Fills in the row's counts, shares, metrics and deltas. What they point to is valid until the next call. */
void candidate_values(const struct candidates *candidates, const struct candidate *candidate, struct row *row);

/* Says whether the threads of a row by reason are held up. */
enum urgency candidate_urgency(const struct candidates *candidates, const struct candidate *candidate);
