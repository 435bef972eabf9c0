/* One descriptor of the kernel's for an event, a CPU and a task. */
#pragma once

#include "events/cpu_rings.h"
#include "events/readings.h"

/* In place of an event's id: the dummy event that reports tasks and mappings. */
enum {
	TRACKER = MAX_EVENTS
};

struct counter {
	int fd;
	uint16_t event, cpu;
	bool leads;          /* it is enabled by itself, and not with its group */
	bool takes_turns;    /* it, or one of its group, needs a hardware counter */
	struct reading last; /* totals */
};

struct counter_request {
	struct perf_event_attr attr;
	int32_t tid;              /* -1 for a whole CPU */
	int cgroup_fd, leader_fd; /* -1 for none */
	const char *filter;       /* NULL or empty for none */
	struct cpu_ring *ring;    /* that it writes to; NULL if it only counts */
	uint32_t origin;
	uint16_t branch_event; /* as in struct source */
	bool peeks;            /* as a source does */
};

/* Opens a counter that has its event and CPU. Returns 0 or the errno. It may lower the frequency in the request. */
MUST_CHECK int counter_open(struct counter *counter, struct counter_request *request);

/* What it saw since it was last read. */
struct reading counter_read(struct counter *counter);

/* Whether its time stands still although it is enabled, as it does for good once its CPU has been offline. */
bool counter_is_dead(const struct counter *counter);
