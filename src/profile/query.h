/* The one question that can be put to a profile. It is a plain value, so it can be copied to the collector. */
#pragma once

#include "src/base/clock.h"
#include "src/base/vector.h"
#include "src/profile/keys.h"
#include "symbols/listing.h"

enum {
	MAX_FILTER_LENGTH = 255,
	TREND_POINTS = 8
};

/* Narrows the profile to one row of some view. Shares are then of what is left. */
struct zoom {
	uint32_t keys;
	struct row_id id;
	bool kernel_only;
};

/* Leaves samples out of the rows. Shares stay those of the whole. */
struct sample_filter {
	string_vector comms, dsos, symbols; /* an empty list lets all pass */
	bool hide_kernel, hide_user;
};

struct order {
	enum {
		BY_SHARE,
		BY_EVENT,
		BY_METRIC,
		BY_FIELD
	} kind;
	uint32_t index; /* the id of the event or the metric, or the field */
	bool inverted;  /* figures run downwards and labels upwards, unless this is set */
};

/* Which function to show the code of. */
struct annotation_request {
	bool is_wanted;
	const char *name;      /* never changes, and outlives the collector; or NULL... */
	struct function_id id; /* ...and then this says which */
	enum syntax syntax;
};

struct query {
	uint64_t serial; /* comes back in the snapshot */

	/* Times count from the start of the run. A window is made of whole slices, and the snapshot says which. */
	bool follows_live;       /* the newest `window_ns`, again at every refresh... */
	uint64_t window_ns;      /* ...which may be NEVER, for all */
	uint64_t from_ns, to_ns; /* otherwise these; `to_ns` may be NEVER, for the end of the run */

	uint32_t keys;
	uint32_t event; /* the id of the one that shares are of; if it is not open, the first that is sampled */
	struct order order;
	struct zoom zoom;
	struct annotation_request annotate;
	const struct sample_filter *samples; /* never changes, and outlives the collector; may be NULL */
	char filter[MAX_FILTER_LENGTH + 1];  /* of rows, by their labels */
	double percent_limit;
	size_t row_limit; /* 0 for none */
	bool wants_trend; /* and each row's main thread, DSO and function */
};

/* The row keys without which its rows could not be made. */
uint32_t query_needed_keys(const struct query *query);

struct profile;
struct snapshot;

/*
 * Answers for the slices from `from_ns` to `to_ns`, which the caller has worked out from the query. Collector only.
 * It asks the inspector for the lines and code that it lacks.
 */
struct snapshot *query_run(const struct profile *profile, const struct query *query, uint64_t from_ns, uint64_t to_ns);
