/* What the functions of row keys and fields work with: the store, and how rows are matched with a baseline. */
#pragma once

#include "src/profile/store/store.h"

/* How the rows of two queries are matched. */
enum key_matching {
	MATCH_BY_ID,
	MATCH_BY_NAME,    /* code is matched by name, as it may be of another build */
	MATCH_ACROSS_RUNS /* tasks are matched by name too, as their ids differ between runs */
};

/* The state that key and field functions share. Set the first four members, and zero the others. */
struct key_context {
	const struct store *store;
	uint32_t keys; /* the row keys of the query */
	enum key_matching matching;
	bool skips_library; /* as in the query */

	uint64_t until_ns;      /* the end of the window, for the durations of running processes */
	id_vector sockets;      /* a cache of each CPU's socket */
	struct map last_labels; /* a cache of each task's newest label, built on first use */
	bool is_provisional;    /* an id was returned that may change when a worker finishes */
};

static inline void key_context_deinit(struct key_context *context)
{
	vector_deinit(&context->sockets);
	map_deinit(&context->last_labels);
}
