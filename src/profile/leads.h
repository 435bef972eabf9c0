/* The thread, the DSO and the function that a row is mostly in. */
#pragma once

#include "src/profile/groups.h"

/* From one of its cells, which is right for those of the three that its keys have. */
void leads_guess(const struct group *group, struct row *row, struct snapshot *snapshot);

/* This reads the whole window, so it is done for one row, and only when a key needs it. */
void leads_find(struct groups *groups, const struct group *group, struct row *row, struct snapshot *snapshot);
