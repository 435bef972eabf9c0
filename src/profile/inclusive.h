/* Adds to each row of code the time of all that it calls. */
#pragma once

#include "src/profile/groups.h"

/* A sample counts once for a row, however often that is on its stack. A row that only calls is added if it is wanted.
 */
void inclusive_add(struct groups *groups, const struct profile *profile, const struct query *query);
