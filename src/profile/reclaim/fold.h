/* Gives up detail, never samples, to keep the timeline within its memory budget. */
#pragma once

#include "src/profile/reclaim/split.h"

/* Each level frees more than the one before. Past this one there is nothing left to fold. */
enum {
	FOLD_LAST_LEVEL = 36
};

/*
 * Level 0 drops what no query will ask for. At the next five, rare stacks lose their inner frames. Then rare cells
 * lose their address and keep their function; a level later they lose their thread and keep its name; and from the
 * next the rarest lose that and their code too. "Rare" doubles with each level. In a slice of many CPUs, rare cells are
 * split before any of that.
 *
 * It starts at the oldest slice, and stops when about `excess` bytes are freed. The slices that a query has asked for
 * are some levels behind the rest, and spared while they are less than a quarter of it all. Returns whether it did
 * anything.
 */
bool fold(const struct reclaim *reclaim, uint32_t level, size_t excess, const struct retention *retentions,
          size_t count);
