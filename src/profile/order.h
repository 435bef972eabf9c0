/* The order of a snapshot's rows. */
#pragma once

#include "src/profile/snapshot.h"

/* Sorts by the query's order or, if that is by a column that the snapshot lacks, makes it the order by share. */
void order_rows(struct snapshot *snapshot);
