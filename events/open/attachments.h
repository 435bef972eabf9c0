/* What the two halves of events/open/counters.h share: attachments.c opens counters, and counters.c runs them. */
#pragma once

#include "events/open/counter.h"
#include "events/open/counters.h"
#include "events/open/period_tuning.h"

/* An online CPU. */
struct cpu_slot {
	struct cpu_ring *ring;
	const struct pmu *core; /* NULL unless the CPU is a hybrid one */
	bool sampled;
};

struct attachment {
	int32_t tid; /* -1 for whole CPUs */
	enum attach_mode mode;
	VECTOR(struct counter) counters; /* those of a CPU together, its tracker first */
};

struct counters {
	const struct features *features;
	const struct cpu_rings *rings;
	const struct target_bpf *bpf;
	event_vector events;
	VECTOR(struct cpu_slot) cpu_slots;
	VECTOR(struct attachment) attachments;
	size_t descriptors, descriptors_of_earlier;
	const struct event *refused;        /* the last that would not open, or NULL */
	struct tuning tunings[MAX_EVENTS];  /* by id */
	uint64_t first_periods[MAX_EVENTS]; /* of those, which inherited counters may still have */
	uint64_t tuned_ns;
	uint32_t origin;
	size_t clocks; /* that share the rate of a clock event on each CPU */
	bool inherit, enabled;
};

void attachment_deinit(struct counters *counters, struct attachment *attachment);
