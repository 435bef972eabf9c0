/*
 * Ingest feeds sample batches into the store in time order. It applies sideband records and scans to the task table,
 * resolves each sample with the tasks as they were at its time (src/profile/resolve/), and passes scheduling events to
 * src/profile/offcpu/. A sample that needs a worker's result is parked until the worker has finished. Only the
 * collector uses this module.
 */
#pragma once

#include "src/profile/ingest/running.h"
#include "src/profile/ingest/syscalls.h"
#include "src/profile/ingest/unsampled.h"
#include "src/profile/offcpu/offcpu.h"
#include "src/profile/trace/traces.h"

/* An ingest must not move, and must outlive the workers. */
struct ingest {
	struct store *store;
	struct resolver resolver;
	struct offcpu offcpu;
	struct syscalls syscalls;
	struct traces traces;
	struct running running;
	struct unsampled unsampled;
	uint32_t wall_clock;  /* the id of the clock that wall is computed from; MAX_EVENTS without wall */
	entry_vector parked;  /* entries that wait for a scan, for JIT symbols or for unwinding rules */
	uint64_t verified_ns; /* when the tasks were last checked against /proc */
};

/* `descendants` are the processes that the targets had started before the run. It may be NULL. */
void ingest_init(struct ingest *ingest, struct store *store, struct aggregate_cache *aggregates,
                 struct workers *workers, const id_vector *descendants);
void ingest_deinit(struct ingest *ingest);

/* Call this when the events have changed. It starts or stops tracking data mappings. */
void ingest_follow_events(struct ingest *ingest, uint64_t now);

/* Consumes the batch up to its `complete_ns`, and leaves later records in it. */
void ingest_advance(struct ingest *ingest, struct sample_batch *batch);

/* Retries the parked samples and waits. Call this when workers have finished jobs. */
void ingest_retry(struct ingest *ingest);

/* Decodes one piece of the hardware trace, if one is ready. That may take a tenth of a second. */
void ingest_decode_trace(struct ingest *ingest);

/* Returns whether any sample, wait or trace from before this run time is parked. Always false for an offline profile.
 */
bool ingest_has_parked(const struct ingest *ingest, uint64_t before_ns);

/* What the counters and the machine have measured since slices last closed. */
struct closing {
	const struct readings *readings;
	const cpu_load_vector *load;
	uint64_t switches; /* an upper bound on the target's context switches, or 0 */
	bool is_in_step;   /* all samples up to the time of the readings have arrived */
};

/* Adds the waits in progress and the row [unsampled] to the slices, and closes them up to this run time. */
void ingest_close(struct ingest *ingest, uint64_t until_ns, const struct closing *closing);

/* Frees the tasks that exited a while ago. */
void ingest_reap_tasks(struct ingest *ingest);

/*
 * Before a sweep, ingest_mark_tasks marks what the tasks refer to, including their mapped DSOs. ingest_mark_pending
 * marks what the pending waits, system calls and the row [unsampled] refer to.
 */
void ingest_mark_tasks(struct ingest *ingest);
void ingest_mark_pending(struct ingest *ingest);
