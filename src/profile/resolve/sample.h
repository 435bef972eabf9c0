/* Gives an entry the meaning that it had when it was taken: its task label, its code and its stack. */
#pragma once

#include "src/profile/resolve/resolver.h"

enum resolve_result {
	RESOLVED,
	RESOLVE_NOT_TARGET, /* it is no target's */
	RESOLVE_LATER       /* a worker has yet to read something that it needs */
};

/* Puts samples into their slice. */
enum resolve_result resolve_samples(struct resolver *resolver, const struct histogram_entry *entry);

/* Finds the cell for the time that a thread is off its CPU. The rest is as for callchain_resolve_wait. */
enum resolve_result resolve_wait(struct resolver *resolver, const struct histogram_entry *entry, enum wait_kind kind,
                                 struct cell_key *key, struct stack **kernel_frames);
