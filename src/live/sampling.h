/*
 * Moves samples from the capture into the profile, and replaces the counters when the user picks other events, when a
 * CPU comes online, or when a rate has to change or an interpreter is found. Only the collector uses this module.
 */
#pragma once

#include "events/reader/reader_pool.h"
#include "src/live/runtime_watch.h"
#include "src/profile/profile.h"
#include "src/profile/query/choices.h"

struct sampling {
	struct capture *capture;
	struct profile *profile;
	struct runtime_watch *watch;
	struct reader_pool *readers;
	struct rule_cache rules;
	struct sample_batch batch;
	bool is_stopped;
	uint64_t read_ns;       /* when the counters were last read */
	uint64_t edited_ns;     /* the time of the last reading before the events were last changed */
	uint64_t switches;      /* the machine's count of context switches when a slice last closed */
	bool has_stale_periods; /* inherited counters have periods that can no longer be tuned */

	/* These members are used while an online CPU has no counters. */
	bool has_gap;
	uint64_t retry_ns;
	char *failure; /* why the CPU has no counters, after a second failure; otherwise NULL */
};

/* Enables the counters and starts the readers. Call sampling_deinit whether or not this succeeds. */
MUST_CHECK bool sampling_init(struct sampling *sampling, struct capture *capture, struct profile *profile,
                              struct runtime_watch *watch, struct grid grid, struct error *error);
void sampling_deinit(struct sampling *sampling);

/* Starts or stops sampling. */
void sampling_enable(struct sampling *sampling, bool enable);

/* Makes the counters read frames, or no longer, as interpreters come and go. Call it when workers have finished jobs.
 */
void sampling_follow_runtimes(struct sampling *sampling);

/* Requests scans for threads that blocked before switch records began, if such scans are due. */
void sampling_scan_blocked(struct sampling *sampling);

/* Adds to the batch what readers have published without a flush. Returns whether the batch has sideband records. */
bool sampling_gather(struct sampling *sampling);

/*
 * Flushes the readers and ingests their records up to the clock time `until_ns`. batch.complete_ns then says how far
 * that got. Returns whether the next round should come soon, as after a change of tasks or mappings.
 */
bool sampling_advance(struct sampling *sampling, uint64_t until_ns);

/*
 * Call this before each sampling_advance, so that the samples for all counts have arrived when slices close. If no
 * slice closes, the counters are read only to tune their periods.
 */
void sampling_read_counters(struct sampling *sampling, bool closes_slice);

/* Closes the profile's slices up to this run time. */
void sampling_close(struct sampling *sampling, uint64_t until_ns, const cpu_load_vector *load);

/* Applies an edit to the evlist, with new counters if it needs them. On failure nothing changes. */
MUST_CHECK bool sampling_edit(struct sampling *sampling, const struct edit *edit, struct error *error);
