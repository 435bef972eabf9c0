/* Gives an entry the meaning that it had when it was taken: its actor, its code and its stack. */
#pragma once

#include "src/profile/profile.h"

/* Reading /proc hangs while a process is stuck in the kernel. After this long its samples count as unknown. */
#define PARKING_NS SECOND

enum placing {
	PLACED,
	PLACED_NOWHERE, /* it is no target's */
	PLACED_LATER    /* a worker has yet to read something that it needs */
};

/* Puts samples into their slice. */
enum placing placing_add_samples(struct profile *profile, const struct histogram_entry *entry);

/* Finds the cell for the time that a thread is off its CPU. The rest is as for tracing_find_waiter. */
enum placing placing_find_wait(struct profile *profile, const struct histogram_entry *entry, enum wait_kind kind,
                               struct cell_key *key, struct stack **untold);

/* Starts to read the process's generated code. Returns whether its names are known as of the entry's time. */
bool placing_prepare_generated(struct profile *profile, struct process *process, const struct histogram_entry *entry);

/* Where the entry's own address lay. */
struct dso_offset placing_locate(struct profile *profile, struct process *process, const struct histogram_entry *entry);

/* NULL unless the address is known to have been mapped all through the entry's time. */
struct mapping *placing_find_mapping(const struct profile *profile, struct process *process,
                                     const struct histogram_entry *entry, uint64_t address);
