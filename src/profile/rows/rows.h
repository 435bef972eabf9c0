/*
 * Builds the rows of a snapshot from an aggregate: filters and sorts its entries, and copies those in the viewport with
 * their labels and values.
 */
#pragma once

#include "src/profile/rows/candidates.h"

/* Adds the rows to now.snapshot. `before` is zeroed without a baseline. */
void rows_add(struct query_result now, struct query_result before);
