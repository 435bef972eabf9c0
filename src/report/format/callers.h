/* Calls in a text snapshot. */
#pragma once

#include "src/profile/query/snapshot.h"

/* The main ways by which the row's function was reached, each on a line that starts at this column. */
void callers_write(FILE *out, const struct snapshot *snapshot, const struct row *row, int32_t x);

/* The snapshot's whole tree, as far as it is not tiny. */
void callers_write_tree(FILE *out, const struct snapshot *snapshot);
