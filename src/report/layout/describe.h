/*
 * Phrases and sentences about a whole snapshot, shared by the screen and the output formats. Each function returns an
 * unescaped string that the caller frees.
 */
#pragma once

#include "src/profile/query/snapshot.h"

/* Says how many of the call stacks are complete, and why the others are not: "98.5% complete, 1.5% too deep". */
char *describe_stack_ends(const struct snapshot *snapshot);

/* Names the baseline: "old.pb.gz (5 s)" for a file, or "0:10 to 0:15" for a window of this run. */
char *describe_baseline(const struct snapshot *snapshot);

/* Compares the total cost with the baseline's: "1.20s to 2.38s, +98% of cpu-clock for the whole run". */
char *describe_total_cost(const struct snapshot *snapshot);

/* Says in a sentence why there are no rows or stacks, as far as the snapshot shows the cause. */
char *describe_no_rows(const struct snapshot *snapshot);
