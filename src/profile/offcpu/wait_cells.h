/* Adds the time of a resolved wait to the slices that it overlaps. Only the collector uses this module. */
#pragma once

#include "src/profile/offcpu/wait.h"

/* Adds the time of a wait that goes on, up to this clock time. */
void wait_cells_add(struct resolver *resolver, struct wait *wait, uint64_t until_ns);

/* Adds the rest of a wait that has ended, and its durations. All of its time then has its waker, which is resolved. */
void wait_cells_finish(struct resolver *resolver, struct wait *wait);
