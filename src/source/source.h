/*
 * A source is where a profile comes from: the running machine, or a file. The session opens one, and the collector
 * (src/source/collector.h) answers queries from it. Each kind is a table of operations.
 */
#pragma once

#include "src/cli/options.h"
#include "src/profile/profile.h"
#include "src/profile/query/choices.h"

struct source_config {
	const struct options *options;
	bool is_interactive; /* there is a screen */
	int wakeup_fd;       /* for its workers to signal */
};

/* The first member of a source's own structure. */
struct source {
	const struct source_ops *ops;
	struct source_config config;

	/* Known once it is open. */
	struct query query; /* the options', with the sort event and the order */
	uint64_t interval_ns;
	uint64_t first_ns; /* the time of the run at which it begins */
	bool has_stacks;   /* the sort event has */

	/* Known once it has started. */
	struct profile *profile;
	struct workers *workers;
};

struct source_ops {
	bool is_file; /* it has all its samples from the start */

	/* How long an answer waits for names once the user has interrupted the run, and how long a save does. */
	uint64_t interrupted_patience_ns, save_patience_ns;

	/* The main thread calls these, in this order. */

	bool (*accepts)(const struct options *options);

	/* Before the command is forked and signals are blocked. NULL on failure. */
	struct source *(*open)(const struct source_config *config, struct error *error);

	/* After that, with the command's pid or 0. It may be NULL. */
	bool (*attach)(struct source *source, int32_t command_pid, struct error *error);

	/* The run begins here. It may be NULL. */
	bool (*start)(struct source *source, const struct query *first, struct error *error);

	/* Once the collector has ended, or has never started. It does not wait for workers. */
	void (*destroy)(struct source *source);

	/* The collector calls the rest. */

	/* Acts on the requests that start, stop and end sampling. It may be NULL. */
	void (*control)(struct source *source, uint32_t requests);

	/* On failure all stays as it was. */
	bool (*edit)(struct source *source, const struct edit *edit, struct error *error);
	struct choices *(*list_choices)(struct source *source);

	/* Does the work that is due. Returns whether the answer on the screen is now out of date. */
	bool (*advance)(struct source *source, const struct query *query, bool jobs_have_finished);

	/* The window that a query means now. False if not all of its samples have come. */
	bool (*window)(const struct source *source, const struct query *query, struct span *window);

	/* Where the latest window ends, which is as far as a save goes. */
	uint64_t (*end_ns)(const struct source *source);

	/* Adds what the snapshot must say of the run. */
	void (*describe)(struct source *source, struct snapshot *snapshot);

	/* In batch mode, after an answer: only the query's window is needed from now on. It may be NULL. */
	void (*discard)(struct source *source, const struct query *query);

	/* Sleeps until the wakeup is signalled, the deadline has come, or it has work to do. */
	void (*wait)(struct source *source, uint64_t deadline_ns);
};
