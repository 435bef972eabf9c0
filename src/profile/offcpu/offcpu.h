/*
 * Accounts for the time that threads spend off their CPUs, from switch records in time order. A wait is added to every
 * slice that it overlaps, even while it is still going on. It counts as off-cpu until the thread is woken, and as
 * cpu-wait from then on. Only the collector uses this module.
 */
#pragma once

#include "src/profile/offcpu/lock_holders.h"
#include "src/profile/offcpu/run_delays.h"
#include "src/profile/resolve/resolver.h"

struct offcpu {
	struct resolver *resolver;
	struct store *store; /* the same as resolver->store */
	struct map open;     /* the waits in progress: struct wait, by tid */
	struct map wakings;  /* by the tid of a thread that is being woken, which may not have blocked yet */
	wait_vector ended;   /* waits that have ended and are not yet in the slices */
	struct run_delays delays;
	struct lock_holders holders;
	bool awaits_holders; /* some ended wait has `awaits_holder` */
	size_t unresolved;   /* an upper bound on the number of open waits that are unresolved */
	bool awaits_records; /* frames have been read that only later switch records can confirm */
	uint32_t open_gaps;  /* switch records may be missing while this is nonzero */
	uint64_t began_ns;   /* the clock time since which no switch record has been missed */
	uint64_t scanned_ns; /* when scans for blocked threads were last requested */
};

void offcpu_init(struct offcpu *offcpu, struct resolver *resolver);
void offcpu_deinit(struct offcpu *offcpu);

/* Applies an entry of a scheduling event. Takes ownership of its raw stack. */
void offcpu_apply_entry(struct offcpu *offcpu, const struct histogram_entry *entry);

void offcpu_apply_sideband(struct offcpu *offcpu, const struct sideband_record *sideband);

/* Opens a wait for each scanned thread that has been blocked since `began_ns`, and takes over its raw stack. */
void offcpu_apply_scan(struct offcpu *offcpu, struct scan *scan);

/* Returns true once whenever the targets need to be scanned for blocked threads: at the start and after a gap. */
bool offcpu_want_scans(struct offcpu *offcpu);

/* Retries the waits that could not be resolved. */
void offcpu_retry(struct offcpu *offcpu);

/* Has workers read the frames of blocked interpreters (blocked_frames.h). Call it after offcpu_retry. */
void offcpu_ask_for_frames(struct offcpu *offcpu);

/* Adds the time of the open waits to the slices, up to this clock time. */
void offcpu_flush(struct offcpu *offcpu, uint64_t until_ns);

/* Adds entries to the batch from which wake-ups are estimated (run_delays.h). Call this if no event reports them. */
void offcpu_read_delays(struct offcpu *offcpu, struct sample_batch *batch);

/* Returns whether a wait that began before this clock time has yet to be resolved. */
bool offcpu_has_parked(const struct offcpu *offcpu, uint64_t before_ns);

/* Keeps everything that the pending waits refer to through the next sweep. */
void offcpu_mark(struct offcpu *offcpu);
