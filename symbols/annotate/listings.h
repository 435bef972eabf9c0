/* The listings of the functions that were annotated last, and of those that wait for a worker. Collector only. */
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
	uint64_t asked_ns, used_ns;
	struct listing listing;
	VECTOR(struct function) callees;
};

/* A zeroed one with its kernel set is empty. */
struct listings {
	struct dso *kernel; /* which modules and BPF programs call */
	VECTOR(struct cached_listing) all;
};

void listings_deinit(struct listings *listings);

/* NULL until it is ready. `is_new` is set if it has not been asked for before. */
const struct listing *listings_get(struct listings *listings, const struct function *function, enum syntax syntax,
                                   bool *is_new);

/* Has the job list one of the DSO's functions that are wanted. False if there is none; else `sym` is that function. */
bool listings_start(struct listings *listings, const struct dso *dso, struct annotation_job *job,
                    struct sym_location *sym);

/* Takes over the listing that such a job has made, and names the functions that it calls. */
void listings_finish(struct listings *listings, const struct dso *dso, struct listing *made);

/* Drops those of a DSO. */
void listings_forget(struct listings *listings, const struct dso *dso);

/* Since when a listing of the DSO has been waited for; now if none is. */
uint64_t listings_waiting_since(const struct listings *listings, const struct dso *dso);

/* Finds a function that has been listed or is called by one, so that it can be shown though it has no samples. */
bool listings_find_function(const struct listings *listings, struct function_id id, struct function *function);

/* Drops all if none has been used since that time, and marks the DSOs of the rest. */
void listings_mark(struct listings *listings, uint64_t used_since_ns);
