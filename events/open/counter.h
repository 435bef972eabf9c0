/* A counter is one perf_event_open descriptor: one event on one CPU, for one task or for all. */
#pragma once

#include "events/bpf/frames_bpf.h"
#include "events/event.h"
#include "events/reading.h"
#include "events/ring/cpu_rings.h"

/* The pseudo event id of the tracking event, the dummy event that reports tasks and mappings. */
enum {
	TRACKING_EVENT = MAX_EVENTS
};

enum counter_role {
	COUNTER_MAIN,        /* its reading is the event's count */
	COUNTER_EXTRA_CLOCK, /* takes a share of a clock event's samples (events/open/clock_periods.h) */
	COUNTER_FIRST_TICKS, /* samples until the other timers first fire, and then stops permanently */
	COUNTER_SWITCHES,    /* only reports context switches or wake-ups */
	COUNTER_WAKERS,      /* reports wake-ups with the stack of the waker */
	COUNTER_SYSCALLS     /* reports system calls, or the stacks of some */
};

struct counter {
	int fd;
	uint16_t event, cpu;
	enum counter_role role;
	bool is_leader;      /* leads a group or is in none, so it is enabled directly */
	bool is_multiplexed; /* the counter or another in its group needs a hardware counter */
	uint8_t first_ticks; /* how many samples COUNTER_FIRST_TICKS is to take; 0 once started */
	bool is_clock, is_bpf_output;
	uint64_t period;      /* UINT64_MAX in frequency mode */
	struct reading last;  /* the totals at the last counter_read */
	struct reading tuned; /* the totals at the last counter_take_rate */
	uint64_t lost;        /* the sum of what counter_take_lost has returned */
};

struct counter_request {
	struct perf_event_attr attr;
	int32_t tid;              /* -1 for a whole CPU */
	bool is_on_any_cpu;       /* the counter's `cpu` only says where its readings go */
	int cgroup_fd, leader_fd; /* -1 for none */
	const char *filter;       /* NULL or empty for none */
	struct cpu_ring *ring;    /* the ring to write to; NULL if the counter only counts */
	uint32_t origin;
	uint64_t weight;              /* the weight of each sample; 0 to use the period */
	const struct target_bpf *bpf; /* filters the samples; may be NULL */
	const struct frames_bpf
		*frames; /* if not NULL, its `frames_program` is attached, and filters in place of `bpf` */
	uint32_t frames_program;

	/* These are copied to the struct record_layout. */
	uint16_t branch_event;
	enum syscall_records syscall_records;
	bool is_wait, only_ends_waits, copies_top_only, is_runtime_output, needs_times;
};

/* Opens a counter whose event, CPU and role are set, and connects it to its ring. Returns 0 or the errno. */
MUST_CHECK int counter_open(struct counter *counter, struct counter_request *request);

/* Returns the increase in count and times since the last call. */
struct reading counter_read(struct counter *counter);

/*
 * Returns the occurrences per second of running time, from the last call to the last counter_read. The running time is
 * taken to be at least `min_running_ns`, which must not be 0.
 */
double counter_take_rate(struct counter *counter, uint64_t min_running_ns);

/* Returns how many records were lost to a full ring since the last call. It needs FEATURE_LOST_COUNT. */
uint64_t counter_take_lost(struct counter *counter);

void counter_enable(struct counter *counter, bool enable);

/* Sets the period, which discards the count towards the next sample. Inherited counters keep their old period. */
void counter_set_period(struct counter *counter, uint64_t period);

/* Returns whether an enabled counter's time has stopped, as it does permanently once its CPU has been offline. */
bool counter_is_dead(const struct counter *counter);
