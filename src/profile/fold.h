/* Gives up detail, never samples, to keep the timeline within its memory budget. */
#pragma once

#include "src/profile/profile.h"

/* Each level frees more than the one before. Past this one there is nothing left to fold. */
enum {
	FOLD_LAST_LEVEL = 24
};

/*
 * Level 0 drops what no query will ask for. From level 1 rare cells lose their address and keep their function; from
 * level 2 they lose their thread and keep its name; from level 3 the rarest lose that and their code too.
 * "Rare" doubles with each level.
 */
void fold(struct profile *profile, uint32_t level);
