/* The model: turns batches into time slices, giving each sample the meaning that it had when it was taken. */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/base/clock.h"
#include "src/profile/keys/keys.h"
#include "src/profile/metrics/metrics.h"
#include "src/profile/resolve/offcpu.h"
#include "src/profile/resolve/unsampled.h"
#include "src/profile/store/timeline.h"
#include "src/profile/tasks/scanner.h"
#include "src/profile/tasks/tasks.h"

struct aggregate_cache;
struct loaded_profile;

struct profile_config {
	const struct task_filter *filter; /* all that these point to must outlive the profile */
	const event_vector *events;
	const metric_vector *metrics;
	const id_vector *descendants;    /* that the filter's processes had at the start; may be NULL */
	const id_vector *cpus;           /* that are sampled; NULL for all */
	const id_vector *sockets;        /* of each CPU, if the profile was saved; NULL if it is live */
	struct loaded_profile *baseline; /* that BASELINE_FILE means, or NULL */
	struct search_paths search;
	struct grid grid;
	size_t memory_budget;
	uint32_t unasked_keys; /* that no query will need, so that they are the first detail to go */
	bool samples_have_cgroup;
	bool sees_kernel;     /* and so where a thread leaves its CPU */
	bool pid_0_is_idle;   /* in a container it is any task outside */
	bool leaves_out_idle; /* the idle loop has samples, which are in no row */
	/* These change with the counters. */
	bool clocks_count_idle;   /* as those of whole CPUs do, whatever they sample */
	bool follows_tasks;       /* so the counters' readings are the target's */
	bool misses_tasks;        /* some of the target's have no counters */
	bool lacks_wakeups;       /* so they are estimated */
	uint64_t filtered_events; /* that have the target's samples alone */
	size_t cpu_count;         /* that are sampled */
};

/* The collector owns it. It must not move, and must outlive the workers. */
struct profile {
	struct profile_config config;
	struct dso_cache *dsos;
	struct cgroups *cgroups;
	struct scanner scanner;
	struct tasks tasks;
	struct task_labels task_labels;
	struct timeline timeline;
	struct stacks stacks;
	struct sample_attrs details;
	struct offcpu waits;
	struct unsampled unsampled;
	struct aggregate_cache *aggregate_cache;
	uint32_t focus_keys; /* the zoom on the screen, whose cells are not split */
	struct row_id focus;
	entry_vector
		parked; /* samples that wait for a scan of their process, its generated code or its unwinding rules */
	size_t parked_bytes; /* of their traces, and those of waits */
	uint64_t time_ns;    /* all that is earlier has been applied */
	uint64_t swept_ns, verified_ns;
	uint64_t whole_run_ns; /* the time of the run at which a command that was profiled from its start ended; else 0
	                        */
};

void profile_init(struct profile *profile, const struct profile_config *config, struct workers *workers);
void profile_deinit(struct profile *profile);

/* Then its tasks are not this machine's, and nothing hurries: each sample waits for all that it needs. */
static inline bool profile_is_recorded(const struct profile *profile)
{
	return profile->config.search.recording.is_set;
}

/* Call when the events have changed. */
void profile_set_events(struct profile *profile, uint64_t now);

/* Has a process that is already running scanned in the background, in case it is sampled and then exits. */
void profile_expect(struct profile *profile, int32_t pid);

/* Has the process scanned at once, as samples wait for that. */
void profile_ask_for_scan(struct profile *profile, struct process *process);

/* Has it scanned for the threads that are blocked. Call it for every target when offcpu_want_scans says so. */
void profile_seek_sleepers(struct profile *profile, int32_t pid, const struct sleeper_request *sleepers);

/* The slice of a time of the clock. */
static inline struct slice *profile_slice(struct profile *profile, uint64_t time_ns)
{
	return timeline_slice(&profile->timeline, minus_or_zero(time_ns, profile->config.grid.origin_ns));
}

void profile_add_cell(struct profile *profile, struct slice *slice, struct cell cell);

/* Works through the batch as far as it is complete, and leaves the rest in it. */
void profile_advance(struct profile *profile, struct sample_batch *batch);

/* Closes the slices up to this time of the run, as timeline_close does, with the waits that still go on. */
void profile_close(struct profile *profile, uint64_t until_ns, const struct readings *readings,
                   const cpu_load_vector *load);

/* Call when workers have finished something: parked samples may have waited for it. */
void profile_retry(struct profile *profile);

/* Whether samples from before this time of the run still wait for a scan. */
bool profile_has_parked(const struct profile *profile, uint64_t before_ns);

/* Whether all names that were asked for before this time of the clock have arrived. */
bool profile_has_names(const struct profile *profile, uint64_t asked_before_ns);

/* What counts towards the budget. */
size_t profile_bytes(const struct profile *profile);

/* Frees what nothing keeps, and folds what is over the budget. */
void profile_tidy(struct profile *profile, const struct retention *retentions, size_t count);
