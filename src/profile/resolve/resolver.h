/*
 * The resolver holds what resolving a sample needs: the task table as of the sample's time, the scanner that fills gaps
 * in that table from /proc, and the store that receives the cell. sample.h is the entry point for resolving. Only the
 * collector uses this module.
 */
#pragma once

#include "src/profile/aggregate/cache.h"
#include "src/profile/tasks/command_reads.h"

/*
 * How long a sample may stay parked before it is resolved as unknown. There has to be a limit, because reading /proc
 * hangs while a process is stuck in the kernel.
 */
#define MAX_PARKED_NS SECOND

/*
 * A stack waits longer for symbols and unwinding rules, while workers get on with them. It meets its files one after
 * another, and on a crowded CPU each takes a while.
 */
#define MAX_PARKED_FOR_FILES_NS (10 * SECOND)

/* A resolver must not move, and must outlive the workers. */
struct resolver {
	struct store *store;
	struct aggregate_cache *aggregates; /* is told of cells that arrive after their slice has closed */
	struct tasks tasks;
	struct command_reads commands;
	struct scanner scanner;
	struct map resource_names[2]; /* those used since the last sweep, and those used only before that */
	size_t parked_bytes;          /* the size of the raw stacks that have yet to be resolved */
};

void resolver_init(struct resolver *resolver, struct store *store, struct aggregate_cache *aggregates,
                   struct workers *workers);
void resolver_deinit(struct resolver *resolver);

/* Starts an urgent scan of the process, unless one is under way or the profile is offline. */
void resolver_ask_for_scan(struct resolver *resolver, struct process *process);

/* Calls resolver_ask_for_scan for each process from tasks_take_wanted_scans. */
void resolver_ask_for_wanted_scans(struct resolver *resolver);

/* Scans a running process in the background, so that its mappings are known if it is sampled and exits at once. */
void resolver_prescan(struct resolver *resolver, int32_t pid);

/* Scans a process for blocked threads. Call this for every target when offcpu_want_scans returns true. */
void resolver_scan_blocked(struct resolver *resolver, int32_t pid, const struct blocked_request *blocked);

/* Returns the name of a RESOURCE_NAMED, or NULL. It is valid until the next sweep. */
const char *resolver_resource_name(struct resolver *resolver, uint64_t resource);

/* Returns the id of a RESOURCE_NAMED for a name that does not come from BPF. */
uint64_t resolver_add_resource(struct resolver *resolver, const char *name);

/* Frees the names of resources that have not been used since the sweep before. */
void resolver_sweep(struct resolver *resolver);

static inline void resolver_add_cell(struct resolver *resolver, struct slice *slice, struct cell cell)
{
	if (timeline_add(&resolver->store->timeline, slice, &cell))
		aggregate_cache_add_late_cell(resolver->aggregates, slice, &cell);
}

/* A raw stack counts towards `parked_bytes` from when it is held until it is released or freed. It may be NULL. */
static inline void resolver_hold_stack(struct resolver *resolver, const struct raw_stack *stack)
{
	resolver->parked_bytes += raw_stack_size(stack);
}

static inline void resolver_release_stack(struct resolver *resolver, const struct raw_stack *stack)
{
	resolver->parked_bytes -= raw_stack_size(stack);
}

static inline void resolver_free_stack(struct resolver *resolver, struct raw_stack *stack)
{
	resolver_release_stack(resolver, stack);
	free(stack);
}
