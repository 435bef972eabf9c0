/*
 * The open counters of one list of events on one list of CPUs. When either list changes, new counters take over.
 * They come in attachments: one for whole CPUs or a cgroup, or one for each thread where those are not permitted.
 * One thread at a time uses this.
 */
#pragma once

#include "events/bpf/target_bpf.h"
#include "events/open/multiplex.h"
#include "events/ring/cpu_rings.h"

struct counters;

struct counters_config {
	const struct features *features; /* these two must outlive the counters */
	const struct cpu_rings *rings;   /* with one for each online CPU */
	const struct pmus *pmus;
	const event_vector *events;
	const id_vector *online_cpus, *sampled_cpus;
	bool inherit;                   /* threads and children of an attached thread are sampled too */
	const struct counters *earlier; /* that these take over from, or NULL */
	const struct target_bpf *bpf;   /* for counters on whole CPUs; or NULL */
};

enum attach_mode {
	ATTACH_SAMPLE,
	ATTACH_FROM_EXEC,
	ATTACH_TRACK_ONLY, /* a sibling of a target thread: what it maps matters, its samples do not */
};

/* They start disabled. Uncore events, which follow no task, are opened here. */
struct counters *counters_create(const struct counters_config *config, struct error *error);
void counters_destroy(struct counters *counters);

/* Samples all tasks, or those of the cgroup whose directory is `cgroup_fd` if that is not -1. */
MUST_CHECK bool counters_attach_cpus(struct counters *counters, int cgroup_fd, struct error *error);

/* Returns 0 or the errno; ESRCH means that the thread has gone. On failure nothing stays open. */
MUST_CHECK int counters_attach_thread(struct counters *counters, int32_t tid, enum attach_mode mode);

/* How many descriptors are open, at most, once so many more threads are attached. */
size_t counters_descriptors(const struct counters *counters, size_t more_threads);

/* Starts or stops sampling. Tasks and mappings are reported throughout. */
void counters_enable(struct counters *counters, bool enable);

/* Starts them as sampling was before, and stops the earlier ones, whose last readings it adds. Destroy those then. */
void counters_take_over(struct counters *counters, struct counters *earlier, struct readings *readings);

/* Call at their first start, or the time that attaching took would count as multiplexed. */
void counters_zero(struct counters *counters);

/* Adds what they saw since the last call, and closes the attachments whose tasks have all gone. */
void counters_read(struct counters *counters, struct readings *readings);

struct lost_records {
	uint64_t samples;
	bool has_sideband; /* task or map records */
};

/* What the kernel lost on a CPU since the last call, given how long its ring was full. It needs FEATURE_LOST_COUNT. */
struct lost_records counters_take_lost(struct counters *counters, int32_t cpu, uint64_t overflow_ns);
/* Whether one of these CPUs has no counters, or has lost them by being offline. That interrupts each CPU. */
bool counters_miss_any(const struct counters *counters, const id_vector *cpus);

/*
 * Adapts the periods that are tuned to what the counters had at their last reading. A new period does not reach those
 * that threads have inherited: this returns true, once, when they are so far off that new counters should take over.
 */
bool counters_tune(struct counters *counters);
