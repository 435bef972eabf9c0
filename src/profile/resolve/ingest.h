/*
 * Works through a batch in time order: it applies sideband records and scans to the tasks, and resolves each sample
 * with the tasks as they were at its time. A sample that needs a worker is parked until that has finished.
 */
#pragma once

#include "src/profile/resolve/offcpu.h"
#include "src/profile/resolve/unsampled.h"

/* It must not move, and must outlive the workers. */
struct ingest {
	struct store *store;
	struct resolver resolver;
	struct offcpu offcpu;
	struct unsampled unsampled;
	entry_vector parked;  /* wait for a scan of their process, its generated code or its unwinding rules */
	uint64_t verified_ns; /* when the tasks were last checked against /proc */
};

/* `descendants` are the processes that the filter's had started before the run. It may be NULL. */
void ingest_init(struct ingest *ingest, struct store *store, struct aggregate_cache *aggregates,
                 struct workers *workers, const id_vector *descendants);
void ingest_deinit(struct ingest *ingest);

/* Call when the events have changed. */
void ingest_follow_events(struct ingest *ingest, uint64_t now);

/* Works through the batch as far as it is complete, and leaves the rest in it. */
void ingest_advance(struct ingest *ingest, struct sample_batch *batch);

/* Call when workers have finished something: parked samples may have waited for it. */
void ingest_retry(struct ingest *ingest);

/* Whether samples or waits from before this time of the run are parked, and worth waiting for. */
bool ingest_has_parked(const struct ingest *ingest, uint64_t before_ns);

/* What the counters and the machine have seen since the slices last closed. */
struct closing {
	const struct readings *readings;
	const cpu_load_vector *load;
	uint64_t switches; /* at least as many as the target's, or 0 */
	bool is_in_step;   /* all samples up to the readings have come */
};

/* Closes the slices up to this time of the run, with the waits that still go on and with what no sample stands for. */
void ingest_close(struct ingest *ingest, uint64_t until_ns, const struct closing *closing);

/* Frees the tasks that have been gone for a while. */
void ingest_reap_tasks(struct ingest *ingest);

/* The first marks the DSOs that tasks have mapped, and the second all else that is on its way into the store. */
void ingest_mark_tasks(struct ingest *ingest);
void ingest_mark_pending(struct ingest *ingest);
