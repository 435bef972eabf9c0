/* The first half of a query: adding up the cells of a window by row key. */
#pragma once

#include "src/profile/profile.h"
#include "src/profile/snapshot.h"

/* A running majority vote. */
struct vote {
	const struct cell *cell; /* one of the leader's */
	uint64_t id, margin;
};

/* One row to be. It points into the timeline, which must not change meanwhile. */
struct group {
	struct row_id id;
	const struct cell *latest; /* its labels come from this cell, which has its newest names */
	float trend[TREND_POINTS];
	struct vote thread, dso;
	struct tally tallies[]; /* one for each event */
};

/* Of the event that shares are of. */
struct unnamed_code {
	const struct image *image;
	struct tally tally;
};

struct groups {
	struct map rows;    /* struct group */
	struct map unnamed; /* struct unnamed_code */
	struct account account;
	struct tally totals[MAX_EVENTS];
	struct weight zoomed; /* of the event that shares are of */
	uint64_t from_ns, to_ns;
};

void groups_collect(struct groups *groups, const struct profile *profile, const struct query *query, uint64_t from_ns,
                    uint64_t to_ns);
void groups_deinit(struct groups *groups);
