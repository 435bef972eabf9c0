/*
 * The open counters and their rings. Every online CPU has one ring, owned by a dummy event that outlives any target.
 * Counters come in attachments: one for whole CPUs or a cgroup, or one for each thread where those are not permitted.
 * One thread at a time uses this.
 */
#pragma once

#include "events/event.h"
#include "events/features.h"
#include "events/ring.h"
#include "events/sources.h"

struct counters_config {
	const struct features *features;
	const event_vector *events;
	const id_vector *online_cpus, *sampled_cpus;
	size_t ring_pages; /* a power of two; halved until the kernel grants it */
	bool inherit;      /* threads and children of an attached thread are sampled too */
};

struct cpu_ring {
	int32_t cpu;
	bool sampled;
	int fd;
	void *mapping;
	size_t mapping_size;
	struct ring ring;
	struct sources sources;
};

/* What an event's counters saw since they were last read. */
struct reading {
	uint64_t count;
	uint64_t enabled_ns, running_ns; /* running is less if it shared a counter; both 0 for software events */
	uint64_t lost;                   /* with FEATURE_LOST_COUNT */
};

enum attach_mode {
	ATTACH_SAMPLE,
	ATTACH_FROM_EXEC,
	ATTACH_TRACK_ONLY, /* a sibling of a target thread: what it maps matters, its samples do not */
};

struct counters;

/* What `config` points at must outlive the counters. */
struct counters *counters_create(const struct counters_config *config, struct error *error);
void counters_destroy(struct counters *counters);

const struct cpu_ring *counters_rings(const struct counters *counters, size_t *count);

/* Samples all tasks, or those of the cgroup whose directory is `cgroup_fd` if that is not -1. */
MUST_CHECK bool counters_attach_cpus(struct counters *counters, int cgroup_fd, struct error *error);

/* Returns 0 or the errno; ESRCH means that the thread has gone. On failure nothing stays open. */
MUST_CHECK int counters_attach_thread(struct counters *counters, int32_t tid, enum attach_mode mode);

/* How many descriptors would be open, at most, once another thread is attached. */
size_t counters_descriptors_with_another(const struct counters *counters);

/* Starts or stops sampling. Tasks and mappings are reported throughout. */
void counters_enable(struct counters *counters, bool enable);

/* Fills one reading for each event, and closes the attachments whose tasks have all gone. */
void counters_read(struct counters *counters, struct reading *readings);

/* Whether the kernel lost task or map records since the last call. Without FEATURE_LOST_COUNT, it may have. */
bool counters_lost_changes(struct counters *counters);
