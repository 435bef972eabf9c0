/* One descriptor of the kernel's for an event, a CPU and a task. */
#pragma once

#include "events/bpf/target_bpf.h"
#include "events/open/multiplex.h"
#include "events/ring/cpu_rings.h"

/* In place of an event's id: the dummy event that reports tasks and mappings. */
enum {
	TRACKER = MAX_EVENTS
};

enum counter_role {
	COUNTER_MAIN,        /* its reading is the event's */
	COUNTER_EXTRA_CLOCK, /* it takes a part of a clock's samples (events/open/clock_periods.h) */
	COUNTER_FIRST_TICKS, /* it stands in for those until they first fire, and then stops for good */
	COUNTER_SWITCHES     /* it only reports switches or wake-ups */
};

struct counter {
	int fd;
	uint16_t event, cpu;
	enum counter_role role;
	bool leads;          /* it is enabled by itself, and not with its group */
	bool is_multiplexed; /* it, or one of its group, needs a hardware counter */
	uint8_t first_ticks; /* that it has yet to be started for */
	bool is_clock, is_bpf_output;
	uint64_t period;      /* UINT64_MAX at a frequency */
	struct reading last;  /* totals */
	struct reading tuned; /* totals when its period was last considered */
	uint64_t lost;        /* in all, as far as they have been taken */
};

struct counter_request {
	struct perf_event_attr attr;
	int32_t tid;              /* -1 for a whole CPU */
	int cgroup_fd, leader_fd; /* -1 for none */
	const char *filter;       /* NULL or empty for none */
	struct cpu_ring *ring;    /* that it writes to; NULL if it only counts */
	uint32_t origin;
	uint64_t weight;                      /* of each sample, if that is not its period; else 0 */
	uint16_t branch_event;                /* as in struct record_layout */
	bool is_wait, only_ends_waits, peeks; /* likewise */
	const struct target_bpf *bpf;         /* that filters its samples, or NULL */
};

/* Opens a counter that has its event and CPU. Returns 0 or the errno. */
MUST_CHECK int counter_open(struct counter *counter, struct counter_request *request);

/* What it saw since it was last read. */
struct reading counter_read(struct counter *counter);

/* How many of its records the kernel has had no room for since the last call. It needs FEATURE_LOST_COUNT. */
uint64_t counter_take_lost(struct counter *counter);

void counter_enable(struct counter *counter, bool enable);

/* Discards what it has counted towards its next sample. Counters that threads have inherited keep their periods. */
void counter_set_period(struct counter *counter, uint64_t period);

/* Whether its time stands still although it is enabled, as it does for good once its CPU has been offline. */
bool counter_is_dead(const struct counter *counter);
