/* How the programs of waits.bpf.c tell why a thread had to wait for a CPU: who ran in its place, or that it was
 * throttled. */
#pragma once

#include "events/bpf/causes.h"
#include "events/bpf/target.bpf.h"

enum {
	RECENT_RUNS = 16,
	QUEUE_ENTRIES = 16384,
	REAL_TIME_POLICIES = 1 << 1 | 1 << 2 | 1 << 6 /* SCHED_FIFO, SCHED_RR and SCHED_DEADLINE */
};

struct cfs_rq {
	int32_t throttle_count;
	uint64_t throttled_clock_pelt_time;
	uint64_t throttled_clock_task_time; /* its name before Linux 5.19 */
} RELOCATED;

struct sched_entity {
	struct cfs_rq *cfs_rq;
} RELOCATED;

struct task_struct___queued {
	struct sched_entity se;
	uint32_t policy;
	bool throttled;
} RELOCATED;

struct run {
	uint64_t start_ns, end_ns;
	uint64_t task; /* its tid in the initial namespace */
	struct waker waker;
};

struct recent_runs {
	struct run runs[RECENT_RUNS];
	uint64_t count, last_switch_ns;
};

/* A target's thread that waits for a CPU. Threads with the same index displace each other, and their causes are
 * unknown. */
struct queue_entry {
	int32_t tid; /* or 0 */
	uint32_t is_throttled;
	uint64_t queued_ns;
	struct cfs_rq *queue;
	uint64_t throttled_ns; /* the queue's total at that time */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct recent_runs));
} recent_runs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, QUEUE_ENTRIES);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct queue_entry));
} queue_entries SEC(".maps");

static __always_inline struct recent_runs *own_recent_runs(void)
{
	return bpf_map_lookup_elem(&recent_runs, &(uint32_t){ 0 });
}

static __always_inline struct queue_entry *queue_entry_of(int32_t tid)
{
	return bpf_map_lookup_elem(&queue_entries, &(uint32_t){ (uint32_t)tid % QUEUE_ENTRIES });
}

/* Records the run of the task that is leaving this CPU. The caller fills in its `waker`. */
static __always_inline struct run *end_run(int32_t task, uint64_t now_ns)
{
	struct recent_runs *const recent = own_recent_runs();

	if (!recent)
		return NULL;

	struct run *const run = &recent->runs[recent->count++ % RECENT_RUNS];
	run->start_ns = recent->last_switch_ns;
	run->end_ns = recent->last_switch_ns = now_ns;
	run->task = (uint32_t)task;
	return run;
}

static __always_inline struct run *run_by_age(struct recent_runs *recent, uint32_t age)
{
	return &recent->runs[(recent->count - 1 - age) % RECENT_RUNS];
}

uint64_t time_run_since(uint64_t task, uint64_t since_ns);

/* The verifier checks a global function once, however often it is called. */
__noinline uint64_t time_run_since(uint64_t task, uint64_t since_ns)
{
	struct recent_runs *const recent = own_recent_runs();
	uint64_t total_ns = 0;

	for (uint32_t age = 0; recent && age < RECENT_RUNS; age++) {
		const struct run *const run = run_by_age(recent, age);

		if (run->end_ns <= since_ns)
			break;
		if (run->task == task)
			total_ns += run->end_ns - (run->start_ns > since_ns ? run->start_ns : since_ns);
	}
	return total_ns;
}

static __always_inline void find_longest_runner(uint64_t since_ns, struct waker *waker)
{
	struct recent_runs *const recent = own_recent_runs();
	uint64_t longest_ns = 0;

	for (uint32_t age = 0; recent && age < RECENT_RUNS; age++) {
		const struct run *const run = run_by_age(recent, age);

		if (run->end_ns <= since_ns)
			break;

		const uint64_t total_ns = time_run_since(run->task, since_ns);
		if (total_ns > longest_ns) {
			longest_ns = total_ns;
			*waker = run->waker;
		}
	}
}

/* Since Linux 6.18 each thread is throttled by itself. Before that, a cgroup's whole queue is. */
static __always_inline struct cfs_rq *queue_with_quota(struct task_struct___queued *task)
{
	if (bpf_core_field_exists(task->throttled) || !bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count))
		return NULL;
	return REAL_TIME_POLICIES >> BPF_CORE_READ(task, policy) % 32 & 1 ? NULL : BPF_CORE_READ(task, se.cfs_rq);
}

/* The total grows when the throttling ends. */
static __always_inline uint64_t time_throttled(struct cfs_rq *queue)
{
	if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
		return BPF_CORE_READ(queue, throttled_clock_pelt_time);
	return bpf_core_field_exists(queue->throttled_clock_task_time) ? BPF_CORE_READ(queue, throttled_clock_task_time)
	                                                               : 0;
}

static __always_inline void begin_queueing(struct task_struct *queued, int32_t tid, uint64_t now_ns)
{
	struct task_struct___queued *const task = (void *)queued;
	struct queue_entry *const entry = queue_entry_of(tid);
	struct cfs_rq *const queue = queue_with_quota(task);

	if (!entry)
		return;
	*entry = (struct queue_entry){ .tid = tid, .queued_ns = now_ns, .queue = queue };
	if (bpf_core_field_exists(task->throttled)) {
		entry->is_throttled = BPF_CORE_READ(task, throttled);
	} else if (queue) {
		entry->is_throttled = BPF_CORE_READ(queue, throttle_count) > 0;
		entry->throttled_ns = time_throttled(queue);
	}
}

static __always_inline bool is_queued(int32_t tid)
{
	const struct queue_entry *const entry = queue_entry_of(tid);

	return entry && entry->tid == tid;
}

static __always_inline void forget_queueing(int32_t tid)
{
	struct queue_entry *const entry = queue_entry_of(tid);

	if (entry && entry->tid == tid)
		entry->tid = 0;
}

/* Leaves `waker` as it is if the wait's beginning was not seen. */
static __always_inline void end_queueing(struct task_struct *task, int32_t tid, uint64_t now_ns, struct waker *waker)
{
	const struct queue_entry *const entry = queue_entry_of(tid);

	if (!entry || entry->tid != tid)
		return;

	struct cfs_rq *const queue = queue_with_quota((void *)task);
	const bool was_throttled_later = queue && queue == entry->queue &&
	                                 time_throttled(queue) - entry->throttled_ns > (now_ns - entry->queued_ns) / 2;
	const uint32_t is_throttled = entry->is_throttled | was_throttled_later;

	find_longest_runner(entry->queued_ns, waker);
	waker->is_throttled = is_throttled;
}
