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
	struct vote thread, dso, function;
	uint64_t inclusive;          /* of the event that shares are of, with all that it calls */
	const struct cell *included; /* the last that was added to that */
	struct detail_sums *details; /* NULL unless that event has some */
	struct tally tallies[];      /* for each layer, one for each event */
};

/* Of the event that shares are of. */
struct unnamed_code {
	uint64_t key;
	struct image *image;
	uint64_t offset; /* of one of its samples */
	struct tally tally;
};

/*
 * The slices in which some events were all open. The first layer is the whole window. There are more only while an
 * event is younger than that, so that its ratios compare it with the others over the same time.
 */
struct layer {
	uint64_t events;
	uint64_t length_ns;
	struct tally totals[MAX_EVENTS]; /* of an event that only counts, its scaled reading */
};

/* Tallies and totals are by an event's place among the open ones. */
struct groups {
	struct map rows;     /* struct group */
	struct map unnamed;  /* struct unnamed_code */
	struct map lineless; /* the same, of code without lines, if the rows are by line */
	struct account account;
	VECTOR(struct layer) layers;
	uint64_t steady_events;       /* that were open all through the window */
	size_t places[MAX_EVENTS];    /* by id */
	uint64_t open_ns[MAX_EVENTS]; /* by id */
	struct weight zoomed;         /* of the event that shares are of */
	const struct cell *in_zoom;   /* one of its newest, or NULL */
	uint64_t from_ns, to_ns;

	/* Of that event too. */
	bool has_stacks;
	uint64_t stack_ends[STACK_END_COUNT];
	VECTOR(const struct cell *) traced; /* in the zoom, whatever their code */
	VECTOR(struct cell *) made;         /* for rows that only call */
	struct detail_sums details;
	uint64_t row_events; /* that can say what the rows stand for */
};

/* The query's event must be open. */
void groups_collect(struct groups *groups, const struct profile *profile, const struct query *query, uint64_t from_ns,
                    uint64_t to_ns);
void groups_deinit(struct groups *groups);

enum code_kind groups_code_kind(const struct image *image);

/* The layer that a metric that is shown is computed from. */
const struct layer *groups_layer(const struct groups *groups, const struct metric *metric);
