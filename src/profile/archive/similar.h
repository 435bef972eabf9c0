/*
 * Merges the neighbouring slices of an archive that are most alike. A spike, or a change in what runs, therefore keeps
 * a slice of its own, and can be looked at long after the steady time around it has become one slice.
 */
#pragma once

#include "src/profile/archive/archive.h"

/* Leaves at most `max_slices`, and fewer where they differ little. The slices must be those of merger_finish. */
void archive_merge_similar(struct archive *archive, size_t max_slices);
