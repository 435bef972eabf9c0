/* The first half of a query: the sums of a window's cells by row key. Cells can be added and taken out again. */
#pragma once

#include "src/profile/keys/sieve.h"
#include "src/profile/query/snapshot.h"

/* One row to be. */
struct aggregate_entry {
	uint64_t key;           /* sieve_key of its cells */
	struct cell_key latest; /* its labels come from this one, which has its newest names; it has no stack */
	const char *name;       /* of its function once that has been needed, if the DSO keeps it; else NULL */
	uint32_t filter_number; /* of the groups, when that was last matched against their filter... */
	bool name_matches;      /* ...with this result */
	uint64_t inclusive;     /* of the sort event, with all that it calls */
	uint64_t included;      /* the number of the last cell that went into that */
	uint64_t trend_step;    /* the newest that has a point; each step has the one of its remainder */
	float trend[TREND_POINTS];
	struct mem_branch_stats *details; /* NULL unless that event has some */
	struct tally tallies[];           /* for each layer, one for each event */
};

/* The samples of that event with one stack, in one function and under one thread name. */
struct traced {
	uint64_t key;
	struct cell_key cell;
	uint64_t count;
};

/* Of that event too. */
struct unnamed_code {
	uint64_t key;
	struct dso *dso;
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

/* What a frame came to the last time. */
struct known_frame {
	uint64_t context; /* sieve_key of the keys that are not of code, made odd; 0 if the frame has not been met */
	uint32_t entry;   /* its place plus one; 0 for none */
};

/* It must not move. Tallies and totals are by an event's place among the open ones. */
struct aggregate {
	struct query query; /* the first that they were for */
	struct sieve sieve;

	struct map rows;     /* struct aggregate_entry; only those count of which entry_is_row says so */
	struct map traced;   /* struct traced, if the query is for calls */
	struct map unnamed;  /* struct unnamed_code */
	struct map lineless; /* the same, of code without lines, if the rows are by line */
	VECTOR(struct layer) layers;
	uint64_t steady_events;    /* that were open all through the window */
	uint64_t row_events;       /* that can say what the rows stand for */
	size_t places[MAX_EVENTS]; /* by id */
	size_t event_count;
	enum cell_role unused_half;
	bool needs_places, needs_inclusive;
	bool is_spoilt; /* these sums cannot be carried on: they have a stand-in for a line, or have lost precision */

	/* Of the sort event. */
	struct weight zoomed;
	struct cell_key in_zoom; /* one of the newest; it has no DSO if there was none */
	bool has_stacks;
	uint64_t stack_ends[STACK_END_COUNT], java_stack_ends;
	struct mem_branch_stats details;
	VECTOR(struct known_frame) frames; /* by number */
	uint64_t included_cells;

	/* The last that the rows were matched against. A pattern takes longer than all else in a refresh. */
	char filter[MAX_FILTER_LENGTH + 1];
	uint32_t filter_number;

	/* Set by aggregate_set_window. */
	uint64_t from_ns, to_ns;
	struct slice_stats stats;
	uint64_t open_ns[MAX_EVENTS]; /* by id */
	uint64_t trend_step;          /* the newest */
	float trend_seconds[TREND_POINTS];
};

enum counting {
	COUNT_IN,
	COUNT_OUT,       /* of the window; it stays in the trend */
	COUNT_IN_WINDOW, /* alone, as the trend has it */
	COUNT_IN_TREND   /* alone */
};

/* Of the timeline's grid. */
struct steps {
	uint64_t first, end;
};

/* The rows of these keys have the newest names of their cells. */
#define KEYS_RENAMED (BIT(KEY_THREAD) | BIT(KEY_PROCESS))

/* They have no cells yet. The query's event must be open. */
void aggregate_init(struct aggregate *aggregate, const struct profile *profile, const struct query *query,
                    struct span window);
void aggregate_deinit(struct aggregate *aggregate);

/* Whether they have the layers that this window needs. */
bool aggregate_fit(const struct aggregate *aggregate, struct span window);

/* Takes all that slices know beside their cells. The window has those that end within it. */
void aggregate_set_window(struct aggregate *aggregate, struct span window);

/* Before the window moves back to end in the step `newest`: the trends keep their points of these steps alone. */
void aggregate_cut_trend(struct aggregate *aggregate, struct steps kept, uint64_t newest);

static inline struct span aggregate_window(const struct aggregate *aggregate)
{
	return (struct span){ aggregate->from_ns, aggregate->to_ns };
}

/* After aggregate_set_window. */
void aggregate_count(struct aggregate *aggregate, const struct slice *slice, const struct cell *cells, size_t count,
                     enum counting how);

/* The group of this key, which is added if need be. Valid until the next is. */
struct aggregate_entry *aggregate_enter(struct aggregate *aggregate, uint64_t key, const struct cell_key *cell);

/* Frees the groups that are empty, and keeps what the rest refer to from being swept. */
void aggregate_sweep(struct aggregate *aggregate);

/* Whether it has anything in the window to show. */
static inline bool entry_is_row(const struct aggregate *aggregate, const struct aggregate_entry *entry)
{
	for (size_t place = 0; place < aggregate->event_count; place++)
		if (entry->tallies[place].samples | entry->tallies[place].count)
			return true;
	return entry->inclusive && !aggregate->query.hides_callers;
}

/* Of the sort event. */
static inline uint64_t entry_sort_count(const struct aggregate *aggregate, const struct aggregate_entry *entry)
{
	return entry->tallies[aggregate->places[aggregate->query.event]].count;
}

struct row_id entry_id(struct aggregate *aggregate, const struct aggregate_entry *entry);

/* Rates, oldest first. */
void entry_trend(const struct aggregate *aggregate, const struct aggregate_entry *entry, float trend[TREND_POINTS]);

enum code_kind aggregate_code_kind(const struct dso *dso);

/* The layer that a metric that is shown is computed from. */
const struct layer *aggregate_layer(const struct aggregate *aggregate, const struct metric *metric);
