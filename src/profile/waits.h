/*
 * The time that threads spend off their CPUs, from switch records in time order. A wait goes into every slice that it
 * overlaps, also while it lasts: as off-cpu until the thread is woken, and as cpu-wait from then on.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/profile/run_delays.h"
#include "src/profile/scan.h"
#include "src/profile/timeline.h"

struct waits {
	struct map open;   /* struct wait */
	wait_vector ended; /* and not yet in the slices */
	struct run_delays delays;
	size_t unplaced;    /* among the open ones, at most */
	uint32_t pauses;    /* while there are any, switch records may be missing */
	uint64_t began_ns;  /* since when there have been none */
	uint64_t sought_ns; /* when the threads that were blocked by then were last looked for */
};

struct profile;

void waits_init(struct waits *waits, uint64_t began_ns);
void waits_deinit(struct waits *waits);

/* An entry that is no samples. Takes over its trace. */
void waits_apply_entry(struct profile *profile, const struct histogram_entry *entry);

void waits_apply_sideband(struct profile *profile, const struct sideband_record *sideband);

/* Opens a wait for each of its threads that has been blocked ever since records began. Takes over their traces. */
void waits_apply_scan(struct profile *profile, struct scan *scan);

/* Whether it is time for such scans. It is true once for each time. */
bool waits_want_scans(struct profile *profile);

/* Tries again to place those that could not be. */
void waits_retry(struct profile *profile);

/* Puts the time of the open ones, up to this time of the clock, into the slices. */
void waits_flush(struct profile *profile, uint64_t until_ns);

/* Whether one that began before this time of the clock has yet to be placed. */
bool waits_are_parked(const struct waits *waits, uint64_t before_ns);

/* Keeps what they refer to from being swept. */
void waits_mark(struct waits *waits);
