/*
 * The recorder takes one archive for each interval, writes it to the folder, and keeps the folder within its limits.
 * While it cannot write, it keeps the intervals in memory, merged into one small archive.
 */
#pragma once

#include "src/cli/options.h"
#include "src/recorder/compaction.h"

enum {
	MAX_CELLS_OF_INTERVAL = 6000 /* every sample of six busy CPUs, at the default rate and interval */
};

/* It must not move. */
struct recorder {
	const struct record_options *options;
	struct directory directory;
	struct compaction compaction;
	uint64_t run; /* tells this run's tasks from those of others */
	uint64_t next_serial;
	mark_vector marks;       /* for the next interval */
	struct archive *pending; /* what has yet to be written, or NULL */
	bool has_begun, is_failing;
};

/* Call recorder_deinit whether or not this succeeds. */
MUST_CHECK bool recorder_init(struct recorder *recorder, const struct record_options *options, uint64_t interval_ns,
                              struct error *error);
void recorder_deinit(struct recorder *recorder);

/* When the machine started and what time it is, on CLOCK_REALTIME. */
struct recorder_times {
	uint64_t booted_ns, now_ns;
};

/* Records one interval. A failure is told on standard error when it begins, and when it has passed. */
void recorder_add(struct recorder *recorder, const struct archive *interval, struct recorder_times times);
