/*
 * The rows of a query before they are made. Putting these in order is cheap, and only those that are asked for then
 * get their labels and their metrics.
 */
#pragma once

#include "src/profile/groups.h"

/* One profile's part of an answer: the query's own, or its baseline's. The snapshot has its events and metrics. */
struct side {
	struct groups *groups;
	struct snapshot *snapshot;
};

/* The places of its groups, plus one; 0 where a side has none. */
struct entrant {
	double key; /* what it is sorted by first, upwards; at first its count of the event that shares are of, negated
	             */
	uint32_t now, before;
};

/* The rows that match one of the baseline's: more than one if they differ only in what a name does not tell. */
struct match {
	uint64_t count;
	size_t rows;
};

struct entrants {
	struct side now, before; /* the second is empty without a baseline */
	VECTOR(struct entrant) all;
	struct match *matches;      /* by the place of the baseline's group */
	int32_t events[MAX_EVENTS]; /* the baseline's place for each of ours, or -1 */

	/* Room for the figures of one row. */
	struct tally no_tallies[MAX_EVENTS];
	struct estimate *metrics, *metrics_before;
	struct shift *shifts;
};

/* Lists those that pass the filter and the percent limit, and sums them up in the snapshot. */
void entrants_init(struct entrants *entrants, struct side now, struct side before);
void entrants_deinit(struct entrants *entrants);

/* The group that has its labels: its own or, if it has vanished, the baseline's. */
static inline struct group *entrant_group(const struct entrants *entrants, const struct entrant *entrant,
                                          struct groups **groups)
{
	*groups = entrant->now ? entrants->now.groups : entrants->before.groups;
	return map_at(&(*groups)->rows, (entrant->now ? entrant->now : entrant->before) - 1);
}

/*
 * For a walk that reads names and has come to this place: groups and names lie all over the memory. gcc drops a call
 * that only prefetches, unless it is inlined first.
 */
static inline __attribute__((always_inline)) void entrants_fetch_ahead(const struct entrants *entrants, size_t place,
                                                                       int32_t direction)
{
	const size_t far = place + (size_t)(24 * direction), near = place + (size_t)(12 * direction);
	struct groups *groups;

	if (far >= entrants->all.count || near >= entrants->all.count)
		return;
	__builtin_prefetch(&entrant_group(entrants, &entrants->all.items[far], &groups)->name);
	__builtin_prefetch(entrant_group(entrants, &entrants->all.items[near], &groups)->name);
}

/* NULL if it has vanished. */
static inline const struct group *entrant_now(const struct entrants *entrants, const struct entrant *entrant)
{
	return entrant->now ? map_at(&entrants->now.groups->rows, entrant->now - 1) : NULL;
}

/* Its share of the baseline; 0 without one. */
double entrant_percent_before(const struct entrants *entrants, const struct entrant *entrant);

/* Fills in the row's figures. What they point to is valid until the next call. */
void entrant_figures(const struct entrants *entrants, const struct entrant *entrant, struct row *row);
