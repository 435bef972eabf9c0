/* The second half of a query: making rows of the groups that it asks for, with their labels. */
#pragma once

#include "src/profile/rows/candidates.h"

/* To the snapshot of the first side. The second is empty without a baseline. */
void rows_add(struct side now, struct side before);
