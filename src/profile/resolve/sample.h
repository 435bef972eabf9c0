/* Gives an entry the meaning that it had when it was taken: its task label, its code and its stack. */
#pragma once

#include "src/profile/profile.h"

/* Reading /proc hangs while a process is stuck in the kernel. After this long its samples count as unknown. */
#define PARKING_NS SECOND

enum resolve_result {
	RESOLVED,
	RESOLVE_NOT_TARGET, /* it is no target's */
	RESOLVE_LATER       /* a worker has yet to read something that it needs */
};

/* Puts samples into their slice. */
enum resolve_result resolve_samples(struct profile *profile, const struct histogram_entry *entry);

/* Finds the cell for the time that a thread is off its CPU. The rest is as for callchain_resolve_wait. */
enum resolve_result resolve_wait(struct profile *profile, const struct histogram_entry *entry, enum wait_kind kind,
                                 struct cell_key *key, struct stack **kernel_frames);

/* Starts to read the process's generated code. Returns whether its names are known as of the entry's time. */
bool resolve_prepare_jit(struct profile *profile, struct process *process, const struct histogram_entry *entry);

/* Where the entry's own address lay. */
struct dso_offset resolve_address(struct profile *profile, struct process *process,
                                  const struct histogram_entry *entry);

/* NULL unless the address is known to have been mapped all through the entry's time. */
struct mapping *resolve_mapping(const struct profile *profile, struct process *process,
                                const struct histogram_entry *entry, uint64_t address);
