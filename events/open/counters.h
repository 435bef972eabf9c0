/*
 * Manages all open counters of one list of events on one list of CPUs. When either list changes, new counters take over
 * from the old ones. Counters come in attachments: one for whole CPUs or a cgroup or, where that is not permitted, one
 * for each thread. Only one thread at a time may use this module.
 */
#pragma once

#include "events/open/attachment.h"

enum {
	MAX_COUNTED_THREADS = 128
};

struct counters;

struct counters_config {
	const struct features *features; /* `features` and `rings` must outlive the counters */
	const struct cpu_rings *rings;   /* has a ring for each online CPU */
	const struct pmus *pmus;
	const event_vector *events;
	const id_vector *online_cpus, *sampled_cpus;
	bool inherit;                   /* threads and children of an attached thread are sampled too */
	const struct counters *earlier; /* the counters that the new ones replace, or NULL */
	const struct target_bpf *bpf;   /* for CPU-wide counters; may be NULL */
	const struct tracers *tracers;
	struct frame_source frames;
};

/* Creates a disabled set of counters with no target attached. Uncore events follow no task, so they are opened here. */
struct counters *counters_create(const struct counters_config *config, struct error *error);
void counters_destroy(struct counters *counters);

/* Samples all tasks, or those of the cgroup whose directory is `cgroup_fd` if that is not -1. */
MUST_CHECK bool counters_attach_cpus(struct counters *counters, int cgroup_fd, struct error *error);

/*
 * Samples or tracks one thread. Returns 0 or the errno, which is ESRCH if the thread has exited. On failure no counter
 * of the thread stays open.
 */
MUST_CHECK int counters_attach_thread(struct counters *counters, int32_t tid, enum attach_mode mode);

/* Whether counters on whole CPUs leave some events to counters_count_thread. */
bool counters_need_threads(const struct counters *counters);

/*
 * Counts the events with `follows_threads` in one thread. If that fails, or past MAX_COUNTED_THREADS, they are closed
 * for all threads, and counters_lack_threads says so.
 */
void counters_count_thread(struct counters *counters, int32_t tid, bool from_exec);
bool counters_lack_threads(const struct counters *counters);

/* Returns an upper bound on the open descriptors after `more_threads` more threads are attached. */
size_t counters_descriptors(const struct counters *counters, size_t more_threads);

/* Starts or stops sampling. Tasks and mappings are reported throughout. */
void counters_enable(struct counters *counters, bool enable);

/*
 * Stops the `earlier` counters, starts the new ones if the earlier ones were running, and adds the final readings of
 * `earlier` to `readings`. The caller then destroys `earlier`.
 */
void counters_take_over(struct counters *counters, struct counters *earlier, struct readings *readings);

/* Discards the readings so far. Call it at the first start, or the time spent attaching would count as multiplexed. */
void counters_zero(struct counters *counters);

/* Adds what was counted since the last call to `readings`, and closes the attachments whose tasks have all exited. */
void counters_read(struct counters *counters, struct readings *readings);

/*
 * Returns the records that the kernel lost on a CPU since the last call. `overflow_ns` is how long the CPU's ring was
 * full. It needs FEATURE_LOST_COUNT.
 */
struct lost_records counters_take_lost(struct counters *counters, int32_t cpu, uint64_t overflow_ns);

/*
 * Returns whether one of these CPUs has no counters, or has lost them by going offline. The check interrupts each CPU.
 */
bool counters_miss_any(const struct counters *counters, const id_vector *cpus);

/*
 * Adapts the tuned periods to the latest readings. A new period does not reach inherited counters. So this returns
 * true, once, when inherited periods are so far off that new counters should take over.
 */
bool counters_tune(struct counters *counters);
