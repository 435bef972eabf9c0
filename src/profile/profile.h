/*
 * A profile joins the store of samples, the ingest that fills the store, and the cache of aggregates that queries
 * compute from it. This module keeps all three within the memory budget.
 */
#pragma once

#include "src/profile/ingest/ingest.h"
#include "src/profile/reclaim/resident.h"
#include "src/profile/reclaim/split.h"

/* The collector owns the profile. It must not move, and must outlive the workers. */
struct profile {
	struct store store;
	struct ingest ingest;
	struct aggregate_cache *aggregates;
	struct reclaim reclaim;
	struct resident resident;
	uint64_t swept_ns;
};

/* Takes ownership of `dsos`. `descendants` is as for ingest_init. */
void profile_init(struct profile *profile, const struct profile_config *config, struct dso_cache *dsos,
                  struct workers *workers, const id_vector *descendants);
void profile_deinit(struct profile *profile);

/* Call this when config.events has changed. `now` is a clock time. */
void profile_set_events(struct profile *profile, uint64_t now);

/* Sets the zoom whose cells are never split to save memory (src/profile/reclaim/split.h). */
static inline void profile_set_focus(struct profile *profile, const struct zoom *zoom)
{
	profile->reclaim.focus = *zoom;
}

/* Calls ingest_close, and then splits the slices that are too large. */
void profile_close(struct profile *profile, uint64_t until_ns, const struct closing *closing);

/*
 * Returns whether workers have loaded all symbols that were requested before this clock time, and are not reading
 * source lines, code or cgroup paths.
 */
bool profile_has_names(const struct profile *profile, uint64_t asked_before_ns);

/* Discards the slices that no retention covers, frees what nothing refers to, and folds what is over the budget. */
void profile_tidy(struct profile *profile, const struct retention *retentions, size_t count);
