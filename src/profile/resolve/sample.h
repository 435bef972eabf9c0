/*
 * Resolves a histogram entry, which has raw ids and addresses, to a cell with a task label, a DSO and offset, and a
 * stack. Every sample takes this path, so it is hot.
 */
#pragma once

#include "src/profile/resolve/resolver.h"

enum resolve_result {
	RESOLVED,
	RESOLVE_NOT_TARGET, /* the entry is not from a target, or is from the idle loop */
	RESOLVE_LATER       /* the entry must be parked until a worker has read something */
};

/* Resolves the entry's samples, and adds their cell to its slice. */
enum resolve_result resolve_samples(struct resolver *resolver, const struct histogram_entry *entry);

/* Sets `key` to the cell for a thread's off-CPU time. `kernel_frames` is as for callchain_resolve_wait. */
enum resolve_result resolve_wait(struct resolver *resolver, const struct histogram_entry *entry, enum wait_kind kind,
                                 struct cell_key *key, struct stack **kernel_frames);
