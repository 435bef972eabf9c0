/*
 * The store has all that queries read: the time slices, and the DSOs, tasks, stacks and attributes that their cells
 * refer to. Samples come into it through src/profile/resolve/. The collector owns it.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/profile/metrics/metrics.h"
#include "src/profile/store/sample_attrs.h"
#include "src/profile/store/timeline.h"
#include "src/profile/tasks/tasks.h"

/* How the counters reach the target. This changes when new counters take over. */
struct counter_setup {
	bool clocks_count_idle;   /* as those of whole CPUs do, whatever they sample */
	bool follows_tasks;       /* so the counters' readings are the target's */
	bool misses_tasks;        /* some of the target's have no counters */
	bool lacks_wakeups;       /* so they are estimated */
	uint64_t filtered_events; /* that have the target's samples alone */
	size_t cpu_count;         /* that are sampled */
};

/* All that it points to must outlive the profile. */
struct profile_config {
	const struct task_filter *filter;
	const event_vector *events;
	const metric_vector *metrics;
	const id_vector *cpus;    /* that are sampled; NULL for all */
	const id_vector *sockets; /* of each CPU, if the profile is from a file; else NULL */
	struct grid grid;
	size_t memory_budget;
	uint32_t unasked_keys; /* row keys that no query will need, so that they are the first detail to go */
	bool is_offline; /* its tasks are not in /proc, and nothing hurries: a sample waits for all that it needs */
	bool samples_have_cgroup;
	bool sees_kernel;     /* and so where a thread leaves its CPU */
	bool pid_0_is_idle;   /* in a container it is any task outside */
	bool leaves_out_idle; /* the idle loop has samples, which are in no row */
	struct counter_setup counters;
};

/* It must not move, and must outlive the workers. */
struct store {
	struct profile_config config;
	struct timeline timeline;
	struct dso_cache *dsos;
	struct cgroups *cgroups;
	struct task_labels task_labels;
	struct stacks stacks;
	struct sample_attrs attrs;
	uint64_t time_ns;      /* of the clock; all records before it have been applied */
	uint64_t whole_run_ns; /* when a command that was profiled from its start ended, by the run's time; else 0 */
};

/* Takes over the DSOs. */
void store_init(struct store *store, const struct profile_config *config, struct dso_cache *dsos,
                struct workers *workers);
void store_deinit(struct store *store);

static inline void store_advance(struct store *store, uint64_t time_ns)
{
	store->time_ns = MAX(store->time_ns, time_ns);
}

static inline void store_set_counters(struct store *store, struct counter_setup counters)
{
	store->config.counters = counters;
}

static inline void store_set_whole_run(struct store *store, uint64_t end_ns)
{
	store->whole_run_ns = end_ns;
}

/* Changes the grid of a recording as its length shows. The slices that the new step makes one are merged. */
void store_set_grid(struct store *store, struct grid grid);

/* The slice of a time of the clock. */
static inline struct slice *store_slice(struct store *store, uint64_t time_ns)
{
	return timeline_slice(&store->timeline, minus_or_zero(time_ns, store->config.grid.origin_ns));
}

/* The source line of a cell, whose offset `sym` has resolved. NULL while a worker is reading it. */
const struct line_info *store_line_of(const struct store *store, const struct cell_key *cell,
                                      const struct sym_location *sym);

/* What counts towards the memory budget. */
size_t store_bytes(const struct store *store);

/* Keeps all that a cell refers to through the next sweep. Whoever holds a cell's key outside the slices calls this. */
void store_mark_cell(struct store *store, struct cell_key *cell);

/* Marks the cells of all slices, frees whatever is not marked by then, and clears the marks. */
void store_sweep(struct store *store);
