/* The part of a query that shows where in one function its samples fall. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* The snapshot has its window, events and metrics. */
void annotate(const struct profile *profile, struct snapshot *snapshot);
