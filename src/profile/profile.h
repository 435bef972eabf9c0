/*
 * A profile is the store of samples, the way into it, and the sums that queries have made of it. This module puts the
 * three together, and keeps them within the memory budget.
 */
#pragma once

#include "src/profile/reclaim/split.h"
#include "src/profile/resolve/ingest.h"

/* The collector owns it. It must not move, and must outlive the workers. */
struct profile {
	struct store store;
	struct ingest ingest;
	struct aggregate_cache *aggregates;
	struct reclaim reclaim;
	uint64_t swept_ns;
};

/* Takes over the DSOs. `descendants` is as for ingest_init. */
void profile_init(struct profile *profile, const struct profile_config *config, struct dso_cache *dsos,
                  struct workers *workers, const id_vector *descendants);
void profile_deinit(struct profile *profile);

/* Call when the events have changed. */
void profile_set_events(struct profile *profile, uint64_t now);

/* The cells of this zoom keep both their task and their code when memory is short. */
static inline void profile_set_focus(struct profile *profile, const struct zoom *zoom)
{
	profile->reclaim.focus = *zoom;
}

/* As ingest_close. It also splits the slices that are too large. */
void profile_close(struct profile *profile, uint64_t until_ns, const struct closing *closing);

/* Whether all names that were asked for before this time of the clock have arrived, and all lines and code. */
bool profile_has_names(const struct profile *profile, uint64_t asked_before_ns);

/* Discards the slices that no retention covers, frees what nothing refers to, and folds what is over the budget. */
void profile_tidy(struct profile *profile, const struct retention *retentions, size_t count);
