/*
 * An attachment is the set of counters that one target has on all CPUs. The target is one thread, a cgroup or the whole
 * machine. An uncore event has an attachment of its own. events/open/counters.h manages all attachments.
 */
#pragma once

#include "events/open/frame_hooks.h"
#include "events/open/multiplex.h"
#include "events/open/tracers.h"
#include "events/period_tuning.h"

enum attach_mode {
	ATTACH_SAMPLE,
	ATTACH_FROM_EXEC,  /* sampling starts when the thread calls exec */
	ATTACH_TRACK_ONLY, /* a sibling of a target thread: its mappings are needed, but not its samples */
	ATTACH_COUNT,      /* only the events with `follows_threads`, beside counters on whole CPUs */
	ATTACH_COUNT_FROM_EXEC
};

/* An online CPU. */
struct cpu_slot {
	struct cpu_ring *ring;
	const struct pmu *core; /* the CPU's core type; NULL unless the CPU is hybrid */
	bool sampled;
};

/* What to open for a new attachment. */
struct attachment_config {
	const struct features *features;
	const struct target_bpf *bpf;  /* may be NULL */
	const struct tracers *tracers; /* may be NULL if no event is computed; its programs are used only with `bpf` */
	struct frame_source frames;
	event_vector events;
	VECTOR(struct cpu_slot) cpu_slots;
	struct tuning tunings[MAX_EVENTS]; /* by event id */
	uint32_t origin;                   /* as in struct record_layout */
	size_t clocks;                     /* how many timers share the rate of a clock event on each CPU */
	bool inherit, enabled;
};

struct attachment {
	int32_t tid; /* -1 for whole CPUs */
	enum attach_mode mode;
	VECTOR(struct counter) counters; /* grouped by CPU, each group starting with its tracking event */
	bool only_counts;                /* as ATTACH_COUNT; there is then no tracking event */
	const struct event *refused;     /* after a failure: the event that did not open, or NULL */
};

struct lost_records {
	uint64_t samples;
	bool has_sideband; /* sideband records were lost too */
};

/*
 * These open the counters, and return 0 or the errno. Call attachment_deinit even after a failure. `tid` and
 * `cgroup_fd` may be -1.
 */
MUST_CHECK int attachment_open(struct attachment *attachment, const struct attachment_config *config, int32_t tid,
                               int cgroup_fd, enum attach_mode mode);
MUST_CHECK int attachment_open_uncore(struct attachment *attachment, const struct attachment_config *config,
                                      const struct event *event);

void attachment_deinit(struct attachment *attachment);

/* Starts or stops sampling. The tracking events stay enabled. */
void attachment_enable(struct attachment *attachment, const struct attachment_config *config, bool enable);

/* Adds what the counters have counted since the last call to `readings`. */
void attachment_read(struct attachment *attachment, struct readings *readings);

/* Returns whether the attachment's thread and all threads that inherited its counters have exited. */
bool attachment_has_ended(const struct attachment *attachment);

/* Adds the records lost on a CPU since the last call to `lost`. `overflow_ns` is how long the CPU's ring was full. */
void attachment_take_lost(struct attachment *attachment, int32_t cpu, uint64_t overflow_ns, struct lost_records *lost);
