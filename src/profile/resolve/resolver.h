/*
 * What resolving a sample works with: the tasks as of its time, the scans of /proc that fill the gaps in them, and the
 * store that its cell goes into. Collector only.
 */
#pragma once

#include "src/profile/aggregate/cache.h"
#include "src/profile/tasks/scanner.h"

/* Reading /proc hangs while a process is stuck in the kernel. After this long its samples count as unknown. */
#define PARKING_NS SECOND

/* It must not move, and must outlive the workers. */
struct resolver {
	struct store *store;
	struct aggregate_cache *aggregates; /* which are told of cells that come after their slice has closed */
	struct tasks tasks;
	struct scanner scanner;
	size_t parked_bytes; /* of the raw stacks that have yet to be resolved */
};

void resolver_init(struct resolver *resolver, struct store *store, struct aggregate_cache *aggregates,
                   struct workers *workers);
void resolver_deinit(struct resolver *resolver);

/* Has the process scanned at once, as samples wait for that. */
void resolver_ask_for_scan(struct resolver *resolver, struct process *process);

/* The same for the processes that the tasks have asked for. */
void resolver_ask_for_wanted_scans(struct resolver *resolver);

/* Has a process that is already running scanned in the background, in case it is sampled and then exits. */
void resolver_expect(struct resolver *resolver, int32_t pid);

/* Has it scanned for the threads that are blocked. Call it for every target when offcpu_want_scans says so. */
void resolver_seek_sleepers(struct resolver *resolver, int32_t pid, const struct sleeper_request *sleepers);

static inline void resolver_add_cell(struct resolver *resolver, struct slice *slice, struct cell cell)
{
	if (timeline_add(&resolver->store->timeline, slice, &cell))
		aggregate_cache_add_late_cell(resolver->aggregates, slice, &cell);
}

/* A raw stack, which may be NULL, counts towards `parked_bytes` from the first of these to the second. */
static inline void resolver_hold_stack(struct resolver *resolver, const struct raw_stack *stack)
{
	resolver->parked_bytes += raw_stack_size(stack);
}

static inline void resolver_free_stack(struct resolver *resolver, struct raw_stack *stack)
{
	resolver->parked_bytes -= raw_stack_size(stack);
	free(stack);
}
