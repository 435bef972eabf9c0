/* The timeline of a folder, from the histories of its roots. It needs none of their samples. */
#pragma once

#include "src/file/folder/index.h"
#include "src/profile/query/snapshot.h"

/* Returns the marks that touch a window on CLOCK_REALTIME, oldest first. The caller deinitializes them. */
mark_vector overview_marks(const struct folder_index *index, struct span window);

/*
 * Fills in the snapshot's history and marks, for some time around its window. Each point has the highest rate of its
 * intervals, summed over the hosts.
 */
void overview_add(const struct folder_index *index, struct snapshot *snapshot);
