/* The second half of a query: making rows of its groups, with their labels. */
#pragma once

#include "src/profile/groups.h"

/* Adds those that match the query's filter and have at least this share. */
void rows_add(const struct profile *profile, const struct groups *groups, double least_percent,
              struct snapshot *snapshot);
