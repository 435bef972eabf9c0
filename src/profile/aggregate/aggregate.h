/* The first half of a query: the sums of a window's cells by row key. Cells can be added and taken out again. */
#pragma once

#include "src/profile/aggregate/entries.h"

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

/* It must not move. Tallies and totals are by an event's place among the open ones. */
struct aggregate {
	struct query query; /* the first that they were for */
	const struct store *store;
	struct key_context context;

	struct entries entries; /* only those are rows of which entry_is_row says so */
	struct map traced;      /* struct traced, if the query is for calls */
	struct map unnamed;     /* struct unnamed_code */
	struct map lineless;    /* the same, of code without lines, if the rows are by line */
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

/* They have no cells yet. The query's event must be open. */
void aggregate_init(struct aggregate *aggregate, const struct store *store, const struct query *query,
                    struct span window);
void aggregate_deinit(struct aggregate *aggregate);

/* Whether they have the layers that this window needs. */
bool aggregate_fit(const struct aggregate *aggregate, struct span window);

/* Takes all that slices know beside their cells. The window has those that end within it. */
void aggregate_set_window(struct aggregate *aggregate, struct span window);

static inline struct span aggregate_window(const struct aggregate *aggregate)
{
	return (struct span){ aggregate->from_ns, aggregate->to_ns };
}

/* After aggregate_set_window. */
void aggregate_count(struct aggregate *aggregate, const struct slice *slice, const struct cell *cells, size_t count,
                     enum counting how);

/* Call when the sums cannot be carried on. */
static inline void aggregate_invalidate(struct aggregate *aggregate)
{
	aggregate->is_spoilt = true;
}

/* Frees the groups that are empty, and keeps what the rest refer to from being swept. */
void aggregate_sweep(struct aggregate *aggregate, struct store *store);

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

/* Rates, oldest first. */
void entry_trend(const struct aggregate *aggregate, const struct aggregate_entry *entry, float trend[TREND_POINTS]);

/* The layer that a metric that is shown is computed from. */
const struct layer *aggregate_layer(const struct aggregate *aggregate, const struct metric *metric);
