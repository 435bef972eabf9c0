/*
 * A source is where a profile comes from: the running machine, or a file. The session opens one source, and the
 * collector (collector.h) answers queries from it. Each kind of source is one struct source_ops, which is listed in
 * src/app/session.c.
 */
#pragma once

#include "src/cli/options.h"
#include "src/profile/profile.h"
#include "src/profile/query/choices.h"

struct source_config {
	const struct options *options;
	bool is_interactive; /* ptop has a screen, and is not in batch mode */
	int wakeup_fd;       /* wakes the collector; the source's workers signal it too */
};

/* The part that all sources share. It is the first member of each source's own struct. */
struct source {
	const struct source_ops *ops;
	struct source_config config;

	/* `open` sets these members. */
	struct query query; /* the query from the options, with the sort event and the order filled in */
	uint64_t interval_ns;
	uint64_t first_ns;         /* the run time at which the profile begins */
	uint64_t batch_timeout_ns; /* how long an answer in batch mode waits for symbols; 0 for the default */
	bool has_stacks;           /* the sort event has call stacks */

	/* `open` or `start` sets these members. */
	struct profile *profile;
	struct workers *workers;
	uint64_t origin_ns, began_ns; /* run time 0 on CLOCK_MONOTONIC and on CLOCK_REALTIME, in a live source */

	/* A folder loads another profile for each window, and this one for a baseline that is a window too. */
	struct loaded_profile *baseline_window;
};

struct source_ops {
	bool is_file; /* the source has all its samples from the start */

	/* How long an answer waits for symbols after the user has interrupted the run, and how long a save waits. */
	uint64_t interrupted_timeout_ns, save_timeout_ns;

	/* The main thread calls these operations, in this order. */

	/* Returns whether the options ask for this kind of source. */
	bool (*accepts)(const struct options *options);

	/* Runs before the command is forked and before signals are blocked. Returns NULL on failure. */
	struct source *(*open)(const struct source_config *config, struct error *error);

	/* Optional. Runs after the command is forked. `command_pid` is 0 if there is no command. */
	bool (*attach)(struct source *source, int32_t command_pid, struct error *error);

	/* Optional. Starts the run, just before the collector's thread starts. */
	bool (*start)(struct source *source, const struct query *first, struct error *error);

	/* Runs after the collector has ended, or if it never started. Must not wait for workers that are stuck. */
	void (*destroy)(struct source *source);

	/* The collector calls the remaining operations. */

	/* Optional. Handles the bits of enum request that start, stop and end sampling. */
	void (*control)(struct source *source, uint32_t requests);

	/* Changes the events, metrics or stacks. On failure nothing changes. */
	bool (*edit)(struct source *source, const struct edit *edit, struct error *error);
	/* Returns the events and metrics for the picker. The caller owns the result. */
	struct choices *(*list_choices)(struct source *source);

	/* Does the work that is due. Returns whether the snapshot on the screen is now out of date. */
	bool (*advance)(struct source *source, const struct query *query, bool jobs_have_finished);

	/*
	 * Sets the time window that the query refers to now. Returns false if some of its samples have yet to arrive.
	 */
	bool (*window)(const struct source *source, const struct query *query, struct span *window);

	/* Returns the run time at which the latest window ends. A save covers the run up to that time. */
	uint64_t (*end_ns)(const struct source *source);

	/* Adds the target, the state of the run and the source's notices to a snapshot. */
	void (*describe)(struct source *source, struct snapshot *snapshot);

	/* Optional. Runs after each answer in batch mode, and frees the slices before the query's window. */
	void (*discard)(struct source *source, const struct query *query);

	/* Sleeps until `wakeup_fd` is signalled, the clock reaches `deadline_ns`, or the source has work to do. */
	void (*wait)(struct source *source, uint64_t deadline_ns);
};
