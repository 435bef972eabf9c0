/* Makes an archive smaller, by restoring it to a profile and summarizing that (src/profile/reclaim/summarize.h). */
#pragma once

#include "src/profile/archive/merge.h"

/* Takes ownership of the archive, and returns one with at most about so many cells, no two of which have one key. */
struct archive *summary_create(struct archive *archive, size_t max_cells);

/* Halves the merger's cells if there are more than this. Their slices then become one. */
void summary_limit_merger(struct merger *merger, size_t max_cells);
