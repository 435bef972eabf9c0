/*
 * The BPF programs that let ptop sample whole CPUs without copying the stack of any task that is not a target, and that
 * tell when a target's thread is woken.
 */
#include "events/bpf/target.bpf.h"

enum {
	TASK_RUNNING = 0
};

struct task_struct___before_5_14 {
	long state;
} RELOCATED;

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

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
