/* Answers a query: sums the cells of its window, compares them with the baseline, and builds the snapshot. */
#pragma once

#include "src/profile/loaded_profile.h"

/*
 * Returns a snapshot for the caller to destroy. The caller has computed the window from the query. `baseline` is the
 * profile that has the query's baseline, or NULL if that is a window of `profile`. If lines or code are missing,
 * workers start to read them and the snapshot is marked as partial.
 */
struct snapshot *query_run(struct profile *profile, struct loaded_profile *baseline, const struct query *query,
                           struct span window);

/* As query_run, but if the snapshot is partial it waits for the workers and runs the query again. */
struct snapshot *query_run_and_wait(struct profile *profile, struct loaded_profile *baseline, const struct query *query,
                                    struct span window, struct workers *workers);

/* Fills in the snapshot's history, from the start of the run up to this time. */
void query_add_history(const struct store *store, struct snapshot *snapshot, uint64_t until_ns);
