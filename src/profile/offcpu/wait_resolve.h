/* Resolves where and why a thread waits, and who has woken it. Only the collector uses this module. */
#pragma once

#include "src/profile/offcpu/wait.h"

/* Returns whether the wait's start is resolved. The wait of a thread that is not a target resolves with no task label.
 */
bool wait_resolve(struct resolver *resolver, struct wait *wait);

/* Returns whether the waker is resolved, or has no stack to resolve. */
bool waking_resolve(struct resolver *resolver, struct waking *waking);

/* Frees the entry's raw stack, which the resolver holds. */
void wait_drop_stack(struct resolver *resolver, struct histogram_entry *entry);

/* Keeps everything that the wait refers to through the next sweep. */
void wait_mark(struct store *store, struct wait *wait);
