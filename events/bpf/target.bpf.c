/*
 * The BPF programs. They let ptop sample whole CPUs without copying the stack of any task that is not a target, and
 * they tell when a target's thread is woken. The kernel's structures are declared only as far as they are read;
 * libbpf finds the fields in the running kernel's BTF.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "events/bpf/shared.h"

#define RELOCATED __attribute__((preserve_access_index))

enum {
	MAX_NAMESPACE_LEVEL = 32,
	TASK_RUNNING = 0
};

struct ns_common {
	uint32_t inum;
} RELOCATED;

struct pid_namespace {
	struct ns_common ns;
} RELOCATED;

struct upid {
	int32_t nr;
	struct pid_namespace *ns;
} RELOCATED;

struct pid {
	uint32_t level;
	struct upid numbers[1];
} RELOCATED;

typedef struct {
	uint32_t val;
} RELOCATED kuid_t;

struct cred {
	kuid_t euid;
} RELOCATED;

struct task_struct {
	uint32_t __state; /* NOLINT: the kernel's name */
	int32_t pid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct cred *cred;
} RELOCATED;

struct task_struct___before_5_14 {
	long state;
} RELOCATED;

char licence_of_programs[] SEC("license") = "Dual MIT/GPL";

const volatile struct target_settings settings = { 0 };

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MARK_PAGES);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, MARKS_PER_PAGE);
} marks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

/* Returns the task's id in ptop's pid namespace, or 0 for the idle task and for tasks outside that namespace. */
static __noinline int32_t id_of(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return BPF_CORE_READ(task, pid);

	struct pid *const ids = BPF_CORE_READ(task, thread_pid);
	const uint32_t deepest = BPF_CORE_READ(ids, level);
	for (uint32_t level = 1; level <= deepest && level <= MAX_NAMESPACE_LEVEL; level++) {
		struct upid *const id =
			(void *)((uint8_t *)ids->numbers + (uint64_t)level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}

static __always_inline uint8_t *mark_of(int32_t tid)
{
	const uint32_t page = (uint32_t)tid / MARKS_PER_PAGE;
	uint8_t *const marks_of_page = tid > 0 ? bpf_map_lookup_elem(&marks, &page) : NULL;

	return marks_of_page ? marks_of_page + (uint32_t)tid % MARKS_PER_PAGE : NULL;
}

static __always_inline bool is_target(struct task_struct *task, int32_t tid)
{
	if (tid <= 0 || settings.kind == TARGET_ALL)
		return tid > 0;

	const uint8_t *const mark = mark_of(tid);
	return (mark && *mark) ||
	       (settings.kind == TARGET_USER && BPF_CORE_READ(task, cred, euid.val) == settings.user);
}

static __always_inline void report(void *context, struct task_struct *task, enum switch_kind kind)
{
	struct switch_record record = { .tid = id_of(task), .kind = kind };

	if (!is_target(task, record.tid))
		return;
	record.pid = id_of(BPF_CORE_READ(task, group_leader));
	bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, &record, sizeof(record));
}

static __always_inline bool is_runnable(struct task_struct *task)
{
	struct task_struct___before_5_14 *const older = (void *)task;

	return (bpf_core_field_exists(task->__state) ? BPF_CORE_READ(task, __state) : BPF_CORE_READ(older, state)) ==
	       TASK_RUNNING;
}

int filter_sample(void *context);
int follow_fork(struct bpf_raw_tracepoint_args *context);
int report_switch(struct bpf_raw_tracepoint_args *context);
int report_wakeup(struct bpf_raw_tracepoint_args *context);

/* The kernel writes the sample, and copies its stack, only if this returns 1. */
SEC("perf_event")
int filter_sample(__attribute__((unused)) void *context)
{
	struct task_struct *const task = (void *)bpf_get_current_task();

	return is_target(task, id_of(task));
}

/* Every new thread has its mark set or cleared, so a stale mark from an earlier thread with the same id is harmless. */
SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *const parent = (void *)context->args[0];
	const bool inherits = settings.inherit && is_target(parent, id_of(parent));
	uint8_t *const mark = mark_of(id_of((void *)context->args[1]));

	if (mark)
		*mark = inherits;
	return 0;
}

SEC("raw_tp/sched_switch")
int report_switch(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *const leaving = (void *)context->args[1];

	report(context, leaving, context->args[0] || is_runnable(leaving) ? SWITCH_IS_PREEMPTED : SWITCH_BLOCKS);
	report(context, (void *)context->args[2], SWITCH_RESUMES);
	return 0;
}

SEC("raw_tp/sched_wakeup")
int report_wakeup(struct bpf_raw_tracepoint_args *context)
{
	report(context, (void *)context->args[0], SWITCH_IS_WOKEN);
	return 0;
}
