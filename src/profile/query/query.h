/* The one question that can be put to a profile. It is a plain value, so it can be copied to the collector. */
#pragma once

#include "src/profile/keys/keys.h"
#include "src/profile/query/sample_filter.h"

enum {
	MAX_FILTER_LENGTH = 255,
	TREND_POINTS = 8
};

struct order {
	enum {
		BY_SHARE,
		BY_INCLUSIVE,
		BY_EVENT,
		BY_METRIC,
		BY_DELTA,
		BY_FIELD
	} kind;
	uint32_t index; /* the id of the event, the metric or the delta, or the field */
	bool inverted;  /* figures run downwards and labels upwards, unless this is set */
};

/* The ids of the figures that are compared with a baseline. An event's or a metric's own id is added to the first. */
enum {
	SHARE_DELTA,
	INCLUSIVE_DELTA,
	COST_DELTA,
	INCLUSIVE_COST_DELTA,
	FIRST_EVENT_DELTA,
	FIRST_METRIC_DELTA = FIRST_EVENT_DELTA + 64
};

/* Which function to show the code of. */
struct annotation_request {
	bool is_wanted;
	const char *name;      /* never changes, and outlives the collector; or NULL... */
	struct function_id id; /* ...and then this says which */
	enum syntax syntax;
};

enum calls_shape {
	CALLS_NONE,
	CALLS_OF_ROWS, /* as CALLS_UP, beside the rows; all others take their place */
	CALLS_DOWN,    /* a tree from the threads' names to what they call, largest first */
	CALLS_UP,      /* from the functions that have samples to their callers */
	CALLS_FLAME,   /* as CALLS_DOWN, in the order of names */
	CALLS_AROUND,  /* the callers and callees of one function */
	CALLS_PATHS    /* every stack */
};

struct calls_request {
	enum calls_shape shape;
	bool with_inlined;
	struct function_id function; /* of CALLS_AROUND */
	uint64_t focus;              /* CALLS_FLAME has only what runs through the node with this id... */
	uint32_t focus_depth;        /* ...and this depth; 0 for all */
	bool is_detailed;            /* it has ten times smaller nodes, as it cannot be asked for again */
};

/* What to compare with. */
struct baseline_request {
	enum {
		BASELINE_NONE,
		BASELINE_WINDOW, /* another stretch of this profile */
		BASELINE_FILE
	} kind;
	uint64_t from_ns, to_ns;
};

/* The rows that a screen needs: those around the one that is selected. */
struct viewport {
	size_t reach;     /* so many to either side; 0 for all rows */
	struct row_id id; /* of that row... */
	size_t index;     /* ...or its place, if it has no id or has gone */
	bool has_id;
	bool wants_dominant; /* of that row */
};

struct query {
	uint64_t serial; /* comes back in the snapshot */

	/* Times count from the start of the run. A window is made of whole slices, and the snapshot says which. */
	bool follows_latest;     /* the newest `window_ns`, again at every refresh... */
	uint64_t window_ns;      /* ...which may be NEVER, for all */
	uint64_t from_ns, to_ns; /* otherwise these; `to_ns` may be NEVER, for the end of the run */

	uint32_t keys;
	uint32_t event;       /* the id of the one that shares are of; if it is not open, the first that is sampled */
	bool prefers_off_cpu; /* to that, for a caller that does not know its id yet */
	struct order order;
	struct zoom zoom;
	struct annotation_request annotate;
	struct calls_request calls;
	struct baseline_request baseline;
	bool is_by_name; /* its ids are hashes of names, as those of a baseline are */
	bool wants_archive;
	bool hides_callers;                  /* no rows for code that only calls */
	const struct sample_filter *samples; /* never changes, and outlives the collector; may be NULL */
	char filter[MAX_FILTER_LENGTH + 1];  /* of rows by their labels, and of stacks by any of their functions */
	double percent_limit;
	size_t row_limit; /* 0 for none */
	struct viewport viewport;
	bool wants_trend; /* it is a screen's, and will be asked again */
};

static inline bool query_has_sample_filter(const struct query *query)
{
	const struct sample_filter *const filter = query->samples;

	return query->percent_limit > 0 ||
	       (filter && (filter->comms.count || filter->dsos.count || filter->symbols.count || filter->hide_kernel ||
	                   filter->hide_user));
}

static inline bool query_wants_rows(const struct query *query)
{
	return query->calls.shape <= CALLS_OF_ROWS;
}

/* For an archive of the whole run. */
static inline struct query query_for_saving(const struct query *shown)
{
	return (struct query){ .to_ns = NEVER, .keys = BIT(KEY_CPU), .event = shown->event, .wants_archive = true };
}

/* What the rows or the zoom need a sample to say. */
static inline enum sample_attr_kind query_sample_attr(const struct query *query)
{
	return keys_sample_attr(query->keys | query->zoom.keys);
}

/* The events whose samples can be in its rows. */
uint64_t query_row_events(const struct query *query, const event_vector *events);

/* The row keys without which its rows could not be made. */
uint32_t query_needed_keys(const struct query *query);

/* The half of split cells (src/profile/reclaim/split.h) that it must leave out. */
enum cell_role query_unused_half(const struct query *query);

/* For the ids of its rows or, with `is_by_name`, for those that they have in its baseline. */
struct key_context query_key_context(const struct query *query, const struct store *store, bool is_by_name);
