/*
 * Turns the kernel's sums of system calls into cells. The sums are exact, but know their caller only as a site, which
 * the samples of stacks resolve. A site with several stacks has its calls divided among them. Without BPF, each call
 * comes by itself from two tracepoints. Only the collector uses this module.
 */
#pragma once

#include "src/profile/resolve/resolver.h"

/* Calls that lack only their caller. */
struct syscall_cell {
	uint64_t site, time_ns;
	struct cell_key key;
	struct durations durations;
};

struct syscalls {
	struct resolver *resolver;
	struct map sites;   /* by id */
	struct map entered; /* by tid: the calls that a tracepoint has shown the start of */
	VECTOR(struct syscall_cell) cells;
	uint64_t traced; /* counts the calls from tracepoints */
};

void syscalls_init(struct syscalls *syscalls, struct resolver *resolver);
void syscalls_deinit(struct syscalls *syscalls);

/*
 * Takes an entry of a system call in time order, and writes those that stand for it. Returns their number. Each must
 * then be passed to syscalls_resolve until that succeeds, and the caller keeps its raw stack.
 */
size_t syscalls_take(struct syscalls *syscalls, const struct histogram_entry *entry, struct histogram_entry taken[2]);

/* Returns false if the entry must wait for a worker. */
MUST_CHECK bool syscalls_resolve(struct syscalls *syscalls, const struct histogram_entry *entry);

/* Adds the calls whose callers are resolved to the slices. */
void syscalls_flush(struct syscalls *syscalls);

/* Call this where records may be lost, so that no call is paired with the end of a later one. */
void syscalls_forget_entered(struct syscalls *syscalls);

/* Frees the sites that have had no sample for a while, and keeps what the others refer to through the next sweep. */
void syscalls_mark(struct syscalls *syscalls);
