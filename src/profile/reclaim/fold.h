/*
 * Folding keeps the profile within its memory budget. It merges rare cells by dropping their detail, and never drops a
 * sample. What has lost its name is shown as [folded].
 */
#pragma once

#include "src/profile/reclaim/split.h"

/* Each level frees more memory than the one before. After the last there is nothing left to fold. */
enum {
	FOLD_LAST_LEVEL = 36
};

/*
 * Folds slices at one level, oldest first, until about `excess` bytes are freed. Returns whether it folded any.
 *
 * Level 0 drops the detail that no query will need. At levels 1 to 5, rare stacks lose their inner frames. From level
 * 6, rare cells lose their address and keep their function. From level 7 they lose their thread and keep its name. From
 * level 8 the rarest lose that name and their code too. The limit for "rare" doubles with each of these levels. In a
 * slice with many CPUs, rare cells are split before they lose any of this.
 *
 * Slices that a query is showing are folded a few levels less than the others, and are spared while they have less than
 * a quarter of all cells.
 */
bool fold(const struct reclaim *reclaim, uint32_t level, size_t excess, const struct retention *retentions,
          size_t count);
