/*
 * The time that threads spend off their CPUs, from switch records in time order. A wait goes into every slice that it
 * overlaps, also while it lasts: as off-cpu until the thread is woken, and as cpu-wait from then on.
 */
#pragma once

#include "src/profile/resolve/resolver.h"
#include "src/profile/resolve/run_delays.h"

struct offcpu {
	struct resolver *resolver;
	struct store *store; /* the resolver's */
	struct map open;     /* struct wait */
	wait_vector ended;   /* and not yet in the slices */
	struct run_delays delays;
	size_t unplaced;    /* among the open ones, at most */
	uint32_t pauses;    /* while there are any, switch records may be missing */
	uint64_t began_ns;  /* since when there have been none */
	uint64_t sought_ns; /* when the threads that were blocked by then were last looked for */
};

void offcpu_init(struct offcpu *offcpu, struct resolver *resolver);
void offcpu_deinit(struct offcpu *offcpu);

/* An entry that is no samples. Takes over its trace. */
void offcpu_apply_entry(struct offcpu *offcpu, const struct histogram_entry *entry);

void offcpu_apply_sideband(struct offcpu *offcpu, const struct sideband_record *sideband);

/* Opens a wait for each of its threads that has been blocked ever since records began. Takes over their traces. */
void offcpu_apply_scan(struct offcpu *offcpu, struct scan *scan);

/* Whether it is time for such scans. It is true once for each time. */
bool offcpu_want_scans(struct offcpu *offcpu);

/* Tries again to place those that could not be. */
void offcpu_retry(struct offcpu *offcpu);

/* Puts the time of the open ones, up to this time of the clock, into the slices. */
void offcpu_flush(struct offcpu *offcpu, uint64_t until_ns);

/* Where no wake-ups are reported: adds to the batch what /proc tells of them (src/profile/resolve/run_delays.h). */
void offcpu_read_delays(struct offcpu *offcpu, struct sample_batch *batch);

/* Whether one that began before this time of the clock has yet to be placed. */
bool offcpu_are_parked(const struct offcpu *offcpu, uint64_t before_ns);

/* Keeps what they refer to from being swept. */
void offcpu_mark(struct offcpu *offcpu);
