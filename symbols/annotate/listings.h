/* A cache of the listings that were viewed last, and of those that wait for a worker. Collector only. */
#pragma once

#include "symbols/annotate/job.h"
#include "symbols/dso/dso.h"

/* A function that has a symbol, in a canonical DSO. */
struct function {
	struct dso *dso;
	uint64_t offset; /* of its start */
	struct function_id id;
};

struct cached_listing {
	struct function function;
	enum syntax syntax;
	enum {
		LISTING_WANTED,
		LISTING_RUNNING,
		LISTING_READY
	} state;
	uint64_t requested_ns, used_ns;
	struct listing listing;
	VECTOR(struct function) callees;
};

/* A struct that is zeroed except for `kernel` is empty. */
struct listings {
	struct dso *kernel; /* for the targets of calls from modules and BPF programs */
	VECTOR(struct cached_listing) all;
};

void listings_deinit(struct listings *listings);

/* Returns the function's listing, or NULL until it is ready. Sets `*is_new` if this is the first request for it. */
const struct listing *listings_get(struct listings *listings, const struct function *function, enum syntax syntax,
                                   bool *is_new);

/* Sets up `job` to list one wanted function of the DSO, and sets `sym` to it. Returns false if none is wanted. */
bool listings_start(struct listings *listings, const struct dso *dso, struct annotation_job *job,
                    struct sym_location *sym);

/* Takes over the listing that the job has built, and names the functions that it calls. */
void listings_finish(struct listings *listings, const struct dso *dso, struct listing *made);

/* Drops all listings of a DSO. */
void listings_forget(struct listings *listings, const struct dso *dso);

/* Returns when the oldest unfinished listing of the DSO was requested, or the current time if there is none. */
uint64_t listings_waiting_since(const struct listings *listings, const struct dso *dso);

/* Finds a function that has been listed or is called by one, so that it can be shown though it has no samples. */
bool listings_find_function(const struct listings *listings, struct function_id id, struct function *function);

/* Drops all listings if all are ready and none has been used since that time. Otherwise it marks their DSOs. */
void listings_mark(struct listings *listings, uint64_t used_since_ns);
