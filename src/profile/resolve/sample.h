/*
 * Resolves a histogram entry, which has raw ids and addresses, to a cell with a task label, a DSO and offset, and a
 * stack. Every sample takes this path, so it is hot.
 */
#pragma once

#include "src/profile/resolve/address.h"

enum resolve_result {
	RESOLVED,
	RESOLVE_NOT_TARGET, /* the entry is not from a target, or is from the idle loop */
	RESOLVE_LATER       /* the entry must be parked until a worker has read something */
};

/* Resolves the entry's samples, and adds their cell to its slice. */
enum resolve_result resolve_samples(struct resolver *resolver, const struct histogram_entry *entry);

/*
 * Resolves only the task of an entry that is no sample of an event, and makes the context for resolving the rest. The
 * key gets the task, the CPU and the event. The entry must outlive the context.
 */
enum resolve_result resolve_task(struct resolver *resolver, const struct histogram_entry *entry,
                                 struct resolve_context *context, struct cell_key *key);
