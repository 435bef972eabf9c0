/*
 * Finds who held a lock while a thread waited for it. Of several waiters, the holder wakes only the first, and each
 * wakes the next. So a wait belongs to whoever had the lock longest during it, from one release to the next. Only the
 * collector uses this module.
 */
#pragma once

#include "src/profile/offcpu/wait.h"

struct lock_holders {
	struct map locks;
};

void lock_holders_init(struct lock_holders *holders);
void lock_holders_deinit(struct lock_holders *holders);

/*
 * Notes that the wait's waker has released the wait's lock at this time, and replaces the waker by the longest holder.
 * Call it in time order, with a waker that needs no more resolving.
 */
void lock_holders_apply(struct lock_holders *holders, struct wait *wait, uint64_t time_ns);

/* Forgets the releases before this time, and keeps what the others refer to through the next sweep. */
void lock_holders_mark(struct lock_holders *holders, struct store *store, uint64_t before_ns);
