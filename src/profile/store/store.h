/*
 * The store holds everything that queries read: the time slices, and the DSOs, task labels, stacks and attributes that
 * their cells refer to. Samples enter through src/profile/ingest/. The collector owns the store.
 *
 * There are two time scales. Clock time is CLOCK_MONOTONIC, which records carry. Run time counts from
 * config.grid.origin_ns, and is used by slices and windows.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/profile/metrics/metrics.h"
#include "src/profile/store/sample_attrs.h"
#include "src/profile/store/timeline.h"
#include "src/profile/tasks/tasks.h"

struct rule_cache;
struct runtimes;

/* Describes how the counters cover the target. It changes when new counters replace the old ones. */
struct counter_setup {
	bool clocks_count_idle;   /* the clocks are CPU-wide, so their readings include idle time */
	bool follows_tasks;       /* the counters are attached to tasks, so their readings are the target's */
	bool misses_tasks;        /* some of the target's tasks have no counters */
	bool has_causes;          /* switch records are struct cause_record */
	bool lacks_wakeups;       /* no event reports wake-ups, so they are estimated */
	uint64_t filtered_events; /* a mask of the events whose samples BPF limits to the target */
	size_t cpu_count;         /* the number of sampled CPUs */
};

/* Everything that the configuration points to must outlive the profile. */
struct profile_config {
	const struct task_filter *filter;
	const event_vector *events;
	const metric_vector *metrics;
	const id_vector *cpus;            /* the sampled CPUs; NULL for all */
	const id_vector *sockets;         /* each CPU's socket, if the profile is from a file; otherwise NULL */
	struct runtimes *runtimes;        /* NULL if the profile is from a file */
	struct rule_cache *reader_rules;  /* likewise */
	const struct trace_config *trace; /* NULL without a hardware trace to decode */
	/* Optional. Returns the name of a RESOURCE_NAMED, to free, or NULL. It is passed `resource_names`. */
	char *(*name_resource)(void *resource_names, uint64_t resource);
	void *resource_names;
	const char *host; /* may be NULL */
	uint64_t cgroup;  /* the id of the target's cgroup, or 0 */
	struct grid grid;
	size_t resident_limit; /* of all anonymous memory; 0 for none */
	size_t memory_budget;
	uint32_t unasked_keys; /* row keys that no query will need; they are folded first when memory is short */
	/*
	 * The samples come from a recording. Tasks are not in /proc, and a sample may wait for workers without limit.
	 */
	bool is_offline;
	bool spans_runs;      /* two windows may be of different runs, so a baseline's tasks are matched by name */
	bool reads_processes; /* parents, starts and command lines are read from /proc */
	bool samples_have_cgroup;
	bool sees_kernel;     /* the kernel may be sampled, and so context switches have samples */
	bool pid_0_is_idle;   /* false in a pid namespace, where pid 0 is also any task outside */
	bool leaves_out_idle; /* the idle loop is sampled, and its samples go into no row */
	struct counter_setup counters;
};

/* A store must not move, and must outlive the workers. */
struct store {
	struct profile_config config;
	struct timeline timeline;
	struct dso_cache *dsos;
	struct cgroups *cgroups;
	struct task_labels task_labels;
	struct stacks stacks;
	struct sample_attrs attrs;
	uint64_t time_ns;      /* all records before this clock time have been applied */
	uint64_t whole_run_ns; /* the run time at which a command that was profiled from its start ended, or 0 */
};

/* Takes ownership of `dsos`. */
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

/* Changes the grid while a recording of unknown length is read. Slices within one new step are merged. */
void store_set_grid(struct store *store, struct grid grid);

/* Returns the slice that covers a clock time. */
static inline struct slice *store_slice(struct store *store, uint64_t time_ns)
{
	return timeline_slice(&store->timeline, minus_or_zero(time_ns, store->config.grid.origin_ns));
}

/* Returns the source line of a cell whose offset resolves to `sym`, or NULL while a worker is reading the line. */
const struct line_info *store_line_of(const struct store *store, const struct cell_key *cell,
                                      const struct sym_location *sym);

/* Returns the lifetime of a label's process, in run time. */
struct lifetime store_lifetime_of(const struct store *store, const struct task_label *task);

/* Returns the name of the thread whose code and stack the cell has. */
static inline const char *cell_thread_name(const struct store *store, const struct cell_key *cell)
{
	return cell->role == CELL_OF_WAKER ? sample_attr_at(&store->attrs, cell->attr)->texts[TEXT_WAKER_COMM]
	                                   : cell->task->names.comm;
}

/* Returns the bytes that count towards the memory budget. */
size_t store_bytes(const struct store *store);

/*
 * Keeps everything that a cell refers to through the next sweep. Any module that holds a cell key outside the slices
 * must call this before each sweep.
 */
void store_mark_cell(struct store *store, struct cell_key *cell);

/* Marks the cells of all slices, frees everything that is still unmarked, and clears the marks. */
void store_sweep(struct store *store);
