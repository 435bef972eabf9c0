/*
 * The time that threads spend off their CPUs, from switch records in time order. A wait goes into every slice that it
 * overlaps, also while it lasts: as off-cpu until the thread is woken, and as cpu-wait from then on.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/profile/resolve/run_delays.h"
#include "src/profile/store/timeline.h"
#include "src/profile/tasks/proc_scan.h"

struct offcpu {
	struct map open;   /* struct wait */
	wait_vector ended; /* and not yet in the slices */
	struct run_delays delays;
	size_t unplaced;    /* among the open ones, at most */
	uint32_t pauses;    /* while there are any, switch records may be missing */
	uint64_t began_ns;  /* since when there have been none */
	uint64_t sought_ns; /* when the threads that were blocked by then were last looked for */
};

struct profile;

void offcpu_init(struct offcpu *waits, uint64_t began_ns);
void offcpu_deinit(struct offcpu *waits);

/* An entry that is no samples. Takes over its trace. */
void offcpu_apply_entry(struct profile *profile, const struct histogram_entry *entry);

void offcpu_apply_sideband(struct profile *profile, const struct sideband_record *sideband);

/* Opens a wait for each of its threads that has been blocked ever since records began. Takes over their traces. */
void offcpu_apply_scan(struct profile *profile, struct scan *scan);

/* Whether it is time for such scans. It is true once for each time. */
bool offcpu_want_scans(struct profile *profile);

/* Tries again to place those that could not be. */
void offcpu_retry(struct profile *profile);

/* Puts the time of the open ones, up to this time of the clock, into the slices. */
void offcpu_flush(struct profile *profile, uint64_t until_ns);

/* Whether one that began before this time of the clock has yet to be placed. */
bool offcpu_are_parked(const struct offcpu *waits, uint64_t before_ns);

/* Keeps what they refer to from being swept. */
void offcpu_mark(struct offcpu *waits);
