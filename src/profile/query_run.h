/* Answers a query: adds up the cells of its window, compares them with the baseline, and makes a snapshot of that. */
#pragma once

#include "src/profile/loaded_profile.h"

/*
 * The caller has worked out the window from the query. `baseline` is what BASELINE_FILE means, or NULL. Workers are
 * started on the lines and the code that the answer lacks, and the snapshot then says that it is partial.
 */
struct snapshot *query_run(struct profile *profile, struct loaded_profile *baseline, const struct query *query,
                           struct span window);

/* The same, for a caller that can wait until the workers have read those. */
struct snapshot *query_run_and_wait(struct profile *profile, struct loaded_profile *baseline, const struct query *query,
                                    struct span window, struct workers *workers);

/* Gives a snapshot the timeline of the run up to this time. */
void query_add_history(const struct store *store, struct snapshot *snapshot, uint64_t until_ns);
