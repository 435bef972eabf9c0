/* What the two halves of events/counters.h share: attachments.c opens counters, and counters.c runs them. */
#pragma once

#include "events/counter.h"
#include "events/counters.h"

/* An online CPU. */
struct site {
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
	VECTOR(struct site) sites;
	VECTOR(struct attachment) attachments;
	size_t descriptors, descriptors_of_earlier;
	const struct event *refused; /* the last that would not open, or NULL */
	uint64_t frequency_limit;
	uint32_t origin;
	size_t clocks; /* that share the rate of a clock event on each CPU */
	bool inherit, enabled;
};

void attachment_deinit(struct counters *counters, struct attachment *attachment);
