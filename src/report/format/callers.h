/* Call stacks in the text format: the main caller chains under a row, or a whole call tree. */
#pragma once

#include "src/profile/query/snapshot.h"

/* Writes the heaviest caller chains of the row's function, one on each line, indented by `x` spaces. */
void callers_write(FILE *out, const struct snapshot *snapshot, const struct row *row, int32_t x);

/* Writes the snapshot's call tree, without the nodes whose share is negligible. */
void callers_write_tree(FILE *out, const struct snapshot *snapshot);
