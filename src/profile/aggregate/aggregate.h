/*
 * An aggregate has the sums of a window's cells, grouped by the row keys of a query. It is the first half of answering
 * a query; src/profile/rows/ and src/profile/calls/ are the second. Cells can be added and removed, so the window can
 * move without summing everything again.
 */
#pragma once

#include "src/profile/aggregate/call_trie.h"
#include "src/profile/aggregate/entries.h"
#include "src/profile/keys/key_context.h"

/* The sort event's count for one combination of stack, sampled function and thread name. */
struct stack_sum {
	uint64_t key;
	struct cell_key cell;
	uint64_t row; /* as calls_row_id takes it; only with CALLS_WITH_ROWS */
	uint64_t count;
	struct trie_place place;
};

/* The sort event's samples in the code of one DSO that lacks symbols, or lacks lines. */
struct dso_sum {
	uint64_t key;
	struct dso *dso;
	uint64_t offset; /* of any one of the samples */
	struct tally tally;
};

/*
 * The totals over the slices in which all events of a set were open. The first set is empty, so it covers the whole
 * window. There are further sets only if an event was not open throughout the window, so that a metric compares its
 * events over the same time.
 */
struct event_set {
	uint64_t events;
	uint64_t length_ns;
	struct tally totals[MAX_EVENTS]; /* for a count-only event, the scaled reading */
};

/* It must not move. Tallies and totals are indexed by an event's index in the list of open events. */
struct aggregate {
	struct query query; /* the query that created the aggregate */
	const struct store *store;
	struct key_context context;

	struct entries entries; /* not all are rows: see entry_is_row */
	struct map stack_sums;  /* struct stack_sum; empty unless the query wants calls */
	struct call_trie trie;
	struct map without_symbols; /* struct dso_sum */
	struct map without_lines;   /* struct dso_sum; empty unless the rows are by line or inline */
	VECTOR(struct event_set) event_sets;
	uint64_t steady_events;           /* the events that were open throughout the window */
	uint64_t row_events;              /* the events whose samples can be in a row */
	uint64_t timed_events;            /* as query_timed_events returns them */
	size_t event_indexes[MAX_EVENTS]; /* by event id */
	size_t event_count;
	enum cell_role unused_half;
	bool takes_cpu_cells, needs_symbols, needs_inclusive;
	/* The sums cannot be reused for another query: they have a provisional id, or have lost precision. */
	bool is_stale;

	/* The totals of the sort event within the zoom. */
	struct weight zoom_weight;
	struct cell_key zoom_cell; /* a recent cell of any event in the zoom; without one, its DSO is NULL */
	bool has_stacks;
	uint64_t stack_ends[STACK_END_COUNT], java_stack_ends;
	uint64_t gil_waits;
	struct mem_branch_stats mem_branch;

	/* Set by aggregate_set_window. */
	uint64_t from_ns, to_ns;
	struct slice_stats stats;
	uint64_t open_ns[MAX_EVENTS];        /* by event id */
	uint64_t trend_step;                 /* the newest step of the timeline's grid in the window */
	uint8_t trend_repeats[TREND_POINTS]; /* for a point within a long slice: how many points before that began */
	float trend_seconds[TREND_POINTS];   /* the time that each trend point covers, newest first */
};

/* The trend of a row covers the last TREND_POINTS steps, which may reach back before the window. */
enum update_mode {
	UPDATE_ADD,         /* add to the window and to the trend */
	UPDATE_REMOVE,      /* remove from the window, but not from the trend */
	UPDATE_WINDOW_ONLY, /* add to the window; the trend has the cells already */
	UPDATE_TREND_ONLY   /* add to the trend, but not to the window */
};

/* Makes an aggregate without cells. The query's sort event must be open. */
void aggregate_init(struct aggregate *aggregate, const struct store *store, const struct query *query,
                    struct span window);
void aggregate_deinit(struct aggregate *aggregate);

/* Whether the aggregate has the event sets that this window needs. */
bool aggregate_fits_window(const struct aggregate *aggregate, struct span window);

/* Sets the window, and sums the statistics of the slices that end within it. It does not touch the cells. */
void aggregate_set_window(struct aggregate *aggregate, struct span window);

static inline struct span aggregate_window(const struct aggregate *aggregate)
{
	return (struct span){ aggregate->from_ns, aggregate->to_ns };
}

/* Adds or removes cells of one slice. Call after aggregate_set_window. */
void aggregate_update(struct aggregate *aggregate, const struct slice *slice, const struct cell *cells, size_t count,
                      enum update_mode mode);

/* Where the same samples are in two cells, this is true for the one that the query reads. */
static inline bool aggregate_uses_role(const struct aggregate *aggregate, const struct cell_key *cell)
{
	return cell->role != aggregate->unused_half &&
	       (aggregate->takes_cpu_cells ? !cell->is_cpu_apart : cell->role != CELL_OF_CPU);
}

/* Whether a cell passes the zoom and the sample filter. `sym` is its resolved offset. */
bool aggregate_takes_cell(struct aggregate *aggregate, const struct cell_key *cell, const struct sym_location *sym);

/* Keeps the cache from reusing the aggregate. */
static inline void aggregate_invalidate(struct aggregate *aggregate)
{
	aggregate->is_stale = true;
}

/* Frees the empty entries, and marks all that the aggregate refers to for the store's next sweep. */
void aggregate_sweep(struct aggregate *aggregate, struct store *store);

/* Whether the entry has anything to show in the window. */
static inline bool entry_is_row(const struct aggregate *aggregate, const struct aggregate_entry *entry)
{
	for (size_t i = 0; i < aggregate->event_count; i++)
		if (entry->tallies[i].samples | entry->tallies[i].count)
			return true;
	return entry->inclusive && !aggregate->query.hides_callers;
}

/* Returns the entry's own count of the sort event. */
static inline uint64_t entry_sort_count(const struct aggregate *aggregate, const struct aggregate_entry *entry)
{
	return entry->tallies[aggregate->event_indexes[aggregate->query.sort_event]].count;
}

/* Fills in the entry's rates per second, oldest first. */
void entry_trend(const struct aggregate *aggregate, const struct aggregate_entry *entry, float trend[TREND_POINTS]);

/* Returns the event set that a shown metric is computed from. */
const struct event_set *aggregate_event_set(const struct aggregate *aggregate, const struct metric *metric);
