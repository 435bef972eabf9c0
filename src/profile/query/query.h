/*
 * A query says what to show of a profile: the time window, the row keys, the order, the zoom and the filters. query_run
 * answers it with a snapshot. A query is a plain value, so the UI can copy it to the collector.
 */
#pragma once

#include "src/profile/keys/keys.h"
#include "src/profile/query/sample_filter.h"

enum {
	MAX_FILTER_LENGTH = 255,
	TREND_POINTS = 8
};

/* The column that rows are sorted by. */
struct order {
	enum {
		BY_SHARE,
		BY_INCLUSIVE,
		BY_EVENT,
		BY_METRIC,
		BY_DELTA,
		BY_FIELD,
		BY_TIMING,
		BY_WAIT /* the time blocked and queued, with idle threads after those that are held up */
	} kind;
	uint32_t index; /* the id of the event, metric or delta; or an enum field or enum timing_figure */
	bool inverted;  /* numbers are sorted descending and labels ascending, unless this is set */
};

/*
 * The ids of the deltas, which are the values that are compared with a baseline. That of an event is FIRST_EVENT_DELTA
 * plus the event's id, and likewise for a metric.
 */
enum {
	SHARE_DELTA,
	INCLUSIVE_DELTA,
	COST_DELTA,
	INCLUSIVE_COST_DELTA,
	FIRST_EVENT_DELTA,
	FIRST_METRIC_DELTA = FIRST_EVENT_DELTA + 64
};

/* The function to annotate. */
struct annotation_request {
	bool is_wanted;
	const char *name;      /* NULL, or constant text that outlives the collector */
	struct function_id id; /* used if `name` is NULL */
	enum syntax syntax;
};

/* The form of call graph that a query wants. All but the first two replace the rows. */
enum calls_shape {
	CALLS_NONE,
	CALLS_WITH_ROWS, /* as CALLS_UP, in addition to the rows */
	CALLS_DOWN,      /* a tree from the threads' names to what they call, largest first */
	CALLS_UP,        /* a tree from the sampled functions to their callers */
	CALLS_FLAME,     /* as CALLS_DOWN, sorted by name */
	CALLS_AROUND,    /* the callers and callees of one function */
	CALLS_PATHS      /* every stack, as a flat list */
};

struct calls_request {
	enum calls_shape shape;
	bool with_inlined;
	struct function_id function; /* the function at the centre of CALLS_AROUND */
	uint64_t inlined;            /* if not 0, the centre is this function where it is inlined in the same DSO */
	uint64_t focus;              /* CALLS_FLAME has only the stacks through the node with this id */
	uint32_t focus_depth;        /* the depth of the focus node; 0 for no focus */
	bool is_detailed;            /* keep nodes ten times smaller, as an SVG file cannot query again */
};

/* With CALLS_WITH_ROWS, each row has callers of its own. These keys tell apart the rows that have the same function. */
static inline uint32_t calls_row_keys(uint32_t keys, bool is_of_waker)
{
	return is_of_waker ? keys & KEYS_CAUSE : keys & ~KEYS_CODE;
}

/* Returns the id of the callee at which a row's callers begin. `row` is the row_id_hash of its calls_row_keys. */
static inline struct function_id calls_row_id(struct function_id function, uint64_t row, bool is_of_waker)
{
	return is_of_waker ? (struct function_id){ 0, row }
	                   : (struct function_id){ function.dso, function.symbol ^ row };
}

/* The baseline that a query is compared with. */
struct baseline_request {
	enum {
		BASELINE_NONE,
		BASELINE_WINDOW, /* another time range of the same profile */
		BASELINE_FILE
	} kind;
	uint64_t from_ns, to_ns;
};

/* The range of rows that the screen needs, which lies around the selected row. */
struct viewport {
	size_t radius;    /* the number of rows on each side; 0 for all rows */
	struct row_id id; /* the selected row, if `has_id` */
	size_t index;     /* the selected row's index, used if there is no id or that row has gone */
	bool has_id;
	bool wants_dominant; /* find the dominant thread, DSO and function of the selected row */
};

struct query {
	uint64_t serial; /* returned in the snapshot, to tell which query it answers */

	/*
	 * Times count from the start of the run. A window is rounded to whole slices, and the snapshot has the result.
	 */
	bool follows_latest;     /* the window is the newest `window_ns`, and moves at every refresh */
	uint64_t window_ns;      /* NEVER for the whole run */
	uint64_t from_ns, to_ns; /* the window, unless `follows_latest`; `to_ns` may be NEVER for the end */

	uint32_t keys;                       /* the row keys, as a mask */
	uint32_t sort_event;                 /* the sort event's id; if no such event is sampled, the first that is */
	enum computed_event preferred_event; /* replaces `sort_event`, for a caller that lacks its id */
	struct order order;
	struct zoom zoom;
	struct annotation_request annotate;
	struct calls_request calls;
	struct baseline_request baseline;
	bool is_by_name; /* row ids are hashes of names, as in the query of a baseline */
	bool wants_archive;
	bool skips_library; /* in rows by inline, what is inlined from a standard library counts as its caller */
	bool is_of_wakers;  /* waits have the code and the stacks of the threads that ended them */
	bool hides_callers; /* leave out the rows of functions that have no samples of their own */
	const struct sample_filter *sample_filter; /* NULL, or constant and outlives the collector */
	char filter[MAX_FILTER_LENGTH + 1];        /* matches rows by label, and stacks by any function */
	double percent_limit;
	size_t row_limit; /* 0 for no limit */
	struct viewport viewport;
	bool is_interactive; /* the query is interactive and will be repeated, so its aggregate stays cached */
};

static inline bool query_has_sample_filter(const struct query *query)
{
	const struct sample_filter *const filter = query->sample_filter;

	return query->percent_limit > 0 ||
	       (filter && (filter->comms.count || filter->dsos.count || filter->symbols.count || filter->hide_kernel ||
	                   filter->hide_user));
}

/* Rows of code get the samples of their callees too. In rows by cause, callers would bury the causes, unless asked for.
 */
static inline bool query_wants_inclusive(const struct query *query)
{
	return query->keys & KEYS_CODE && !(query->skips_library && query->keys & BIT(KEY_INLINE)) &&
	       (!(query->keys & KEYS_CAUSE) || query->order.kind == BY_INCLUSIVE);
}

static inline bool query_wants_rows(const struct query *query)
{
	return query->calls.shape <= CALLS_WITH_ROWS;
}

/* Returns the query that makes an archive of the whole run, with the sort event of `shown`. */
static inline struct query query_for_saving(const struct query *shown)
{
	return (struct query){
		.to_ns = NEVER, .keys = BIT(KEY_CPU), .sort_event = shown->sort_event, .wants_archive = true
	};
}

/* Returns the kind of sample attribute that the row keys or the zoom need. */
static inline enum sample_attr_kind query_sample_attr(const struct query *query)
{
	return keys_sample_attr(query->keys | query->zoom.keys);
}

/* Whether the event's samples have the causes that the query's rows and zoom are by. */
bool query_has_causes(const struct query *query, const struct event *event);

/* Returns the event to sort by: the one that the query names, unless its rows or its zoom need another. */
const struct event *query_sort_event(const struct query *query, const event_vector *events);

/* Returns the mask of the events whose samples can be in the query's rows. */
uint64_t query_row_events(const struct query *query, const event_vector *events);

/* Returns the mask of the events whose durations make up the timing of the rows. */
uint64_t query_timed_events(const struct query *query, const event_vector *events);

/* Returns the row keys whose data the query reads, for its rows, zoom, filters or call graph. */
uint32_t query_needed_keys(const struct query *query);

/* Returns the half of each split cell (src/profile/reclaim/split.h) that the query must skip. */
enum cell_role query_unused_half(const struct query *query);

/* Returns whether the query reads CELL_OF_CPU, in place of the cells that those repeat. */
bool query_takes_cpu_cells(const struct query *query);

/* Returns a context for the ids of the query's rows or, with `is_by_name`, for their ids in the baseline. */
struct key_context query_key_context(const struct query *query, const struct store *store, bool is_by_name);
