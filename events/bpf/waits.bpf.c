/*
 * The BPF programs that report a target's context switches with their causes: what a thread blocks on, who wakes it,
 * and who has its CPU while it waits for that. They take Linux 5.15.
 */
#include <linux/futex.h>

#define MAX_RESOURCE_NAMES 8192

#include "events/bpf/resources.bpf.h"
#include "events/bpf/run_queue.bpf.h"

enum task_state {
	TASK_RUNNING = 0,
	TASK_UNINTERRUPTIBLE = 0x2,
	TASK_STOPPED = 0x4,
	TASK_TRACED = 0x8,
	TASK_DEAD = 0x80,
	TASK_NOLOAD = 0x400,
	TASK_FROZEN = 0x8000
};

enum softirq {
	TIMER_SOFTIRQ = 1,
	NET_RX_SOFTIRQ = 3,
	HRTIMER_SOFTIRQ = 8
};

enum {
	PF_FROZEN = 0x10000, /* before Linux 6.1; later kernels use the bit for a kernel thread */
	LOCK_PI2 = 13,       /* FUTEX_LOCK_PI2 */
	FUTEX2_WAIT_CALL = 455,
	CONTENDED_MUTEX = 2,   /* the value of glibc's mutex while threads wait for it */
	MUTEX_OWNER_OFFSET = 8 /* of its member __owner */
};

struct task_struct___waits {
	uint32_t flags;
	int32_t tgid;
	char comm[16];
	uint32_t in_iowait : 1, in_memstall : 1, frozen : 1;
} RELOCATED;

/* Tasks are known here by their tids in the initial namespace. */
struct cpu_state {
	bool is_in_handler, is_in_hrtimer;
	/* What a wake-up in this softirq is due to. It is WAKER_NONE outside one, and if the task itself caused it. */
	uint8_t softirq_kind;
	bool is_in_softirq;
	int32_t softirq_task; /* a real-time kernel can preempt a softirq */
	int32_t sender;       /* the task that has just queued a packet for this CPU to receive, or 0 */
	struct cause_record waking;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct cpu_state));
} cpu_states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps"), stack_outputs SEC(".maps");

#define PROGRAM(name)                                                                                                  \
	int name(struct bpf_raw_tracepoint_args *context);                                                             \
	SEC("raw_tp") int name(__attribute__((unused)) struct bpf_raw_tracepoint_args *context)

static __always_inline struct cpu_state *own_state(void)
{
	return bpf_map_lookup_elem(&cpu_states, &(uint32_t){ 0 });
}

static __always_inline struct task_struct *current_task(void)
{
	return (void *)bpf_get_current_task_btf();
}

static __always_inline struct task_struct___waits *current_details(void)
{
	return (void *)bpf_get_current_task_btf();
}

static __always_inline int32_t pid_of(struct task_struct *task)
{
	return inlined_id_of(BPF_CORE_READ(task, group_leader));
}

static __always_inline bool send(void *context, void *events, void *record, uint32_t size)
{
	return !bpf_perf_event_output(context, events, BPF_F_CURRENT_CPU, record, size);
}

/* Every switch on the machine comes here, so this reads the task directly where it can. The idle task is WAKER_NONE. */
static __always_inline void describe_current(struct waker *waker)
{
	struct task_struct *const task = current_task();
	const struct task_struct___waits *const details = current_details();

	*waker = (struct waker){ .kind = WAKER_NONE };
	if (!task->pid)
		return;
	waker->tid = settings.pid_namespace ? inlined_id_of(task) : task->pid;
	waker->pid = settings.pid_namespace ? pid_of(task) : details->tgid;
	bpf_probe_read_kernel(waker->comm, sizeof(waker->comm) - 1, details->comm);
	waker->kind = details->flags & PF_KTHREAD   ? WAKER_KERNEL
	              : is_target(task, waker->tid) ? WAKER_TARGET
	                                            : WAKER_OUTSIDE;
}

static __always_inline uint32_t current_wait_flags(void)
{
	struct task_struct___waits *const task = current_details();
	const uint32_t state = current_task()->__state;
	const bool is_kernel_thread = task->flags & PF_KTHREAD;
	uint32_t flags = BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? WAIT_FLAG_IO : 0;

	if (bpf_core_field_exists(task->in_memstall) && BPF_CORE_READ_BITFIELD_PROBED(task, in_memstall))
		flags |= WAIT_FLAG_MEMORY;
	if (state & TASK_DEAD)
		return flags | WAIT_FLAG_EXITS;
	if (state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN) || (!is_kernel_thread && task->flags & PF_FROZEN) ||
	    (bpf_core_field_exists(task->frozen) && BPF_CORE_READ_BITFIELD_PROBED(task, frozen)))
		return flags | WAIT_FLAG_STOPPED;
	if ((state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		return flags | WAIT_FLAG_UNINTERRUPTIBLE;
	return is_kernel_thread && !flags ? WAIT_FLAG_IDLE : flags;
}

/* The tids in a task's memory are those of its own pid namespace. */
static __always_inline bool has_ptops_namespace(struct task_struct *task)
{
	struct pid *const ids = task->thread_pid;
	const uint32_t level = ids->level;

	if (!settings.pid_namespace)
		return !level;

	struct upid *const id = id_at_level(BPF_CORE_READ(task, thread_pid), level);
	return BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace;
}

static __always_inline int32_t owner_of_futex(const struct wait_cause *cause)
{
	const uint32_t command = cause->futex_operation & ~(uint32_t)FUTEX_PRIVATE_FLAG;
	const bool inherits_priority = command == FUTEX_LOCK_PI || command == LOCK_PI2;
	uint32_t owner = 0;

	if ((!inherits_priority && (command != FUTEX_WAIT || cause->futex_value != CONTENDED_MUTEX)) ||
	    !has_ptops_namespace(current_task()))
		return 0;
	bpf_probe_read_user(&owner, sizeof(owner),
	                    (const uint8_t *)cause->resource + (inherits_priority ? 0 : MUTEX_OWNER_OFFSET));
	owner &= inherits_priority ? FUTEX_TID_MASK : UINT32_MAX;
	return owner < MARK_PAGES * MARKS_PER_PAGE ? (int32_t)owner : 0;
}

/* A thread that blocks is in the middle of its call, when some arguments no longer mean what they did. */
static __always_inline bool has_lost_resource(enum resource_source source)
{
	return source == SOURCE_CLOSED_DESCRIPTOR || (source >= SOURCE_EARLY_PATH && !current_task()->mm->start_code);
}

static __always_inline void describe_call(struct wait_cause *cause, uint64_t now_ns)
{
	const enum resource_source source = resource_source_of(cause->syscall);
	struct syscall_arguments arguments;

	if (has_lost_resource(source))
		return;
	read_syscall_arguments(current_user_registers(), cause->syscall, &arguments);

	const struct resource resource = current_resource(source, &arguments, 0, now_ns);
	cause->resource = resource.id;
	cause->resource_kind = resource.kind;
	cause->file_type = resource.file_type;
	if (source == SOURCE_FUTEX) {
		cause->futex_operation = (uint32_t)arguments.at[1] & ~(uint32_t)FUTEX_CLOCK_REALTIME;
		cause->futex_value = (uint32_t)arguments.at[2];
		cause->owner = owner_of_futex(cause);
	} else if (source == SOURCE_FUTEX2) {
		const bool waits = cause->syscall % SYSCALL_IS_COMPAT == FUTEX2_WAIT_CALL;

		cause->futex_operation = (waits ? FUTEX_WAIT_BITSET : FUTEX_WAKE_BITSET) |
		                         ((uint32_t)arguments.at[3] & FUTEX_PRIVATE_FLAG);
		cause->futex_value = waits ? (uint32_t)arguments.at[1] : 0;
	}
}

int report_blocking(struct bpf_raw_tracepoint_args *context, int32_t pid, int32_t tid, uint64_t now_ns);
int report_resuming(struct bpf_raw_tracepoint_args *context, int32_t tid, uint64_t now_ns);

/* These two are global, so that the verifier checks each once. */
__noinline int report_blocking(struct bpf_raw_tracepoint_args *context, int32_t pid, int32_t tid, uint64_t now_ns)
{
	struct cause_record record = { .header = { pid, tid, SWITCH_BLOCKS } };

	/* A thread that was killed still has the registers of the call that it was in. */
	record.cause.syscall =
		current_details()->flags & PF_EXITING ? NO_SYSCALL : current_syscall(current_user_registers());
	describe_call(&record.cause, now_ns);
	record.cause.flags = current_wait_flags();
	return send(context, &outputs, &record, sizeof(record));
}

__noinline int report_resuming(struct bpf_raw_tracepoint_args *context, int32_t tid, uint64_t now_ns)
{
	struct task_struct *const task = (void *)context->args[2];
	struct cause_record record = { .header = { pid_of(task), tid, SWITCH_RESUMES } };

	end_queueing(task, tid, now_ns, &record.waker);
	return send(context, &outputs, &record, sizeof(record));
}

PROGRAM(on_switch)
{
	struct task_struct *const leaving = current_task(), *const next = (void *)context->args[2];
	const uint64_t now_ns = bpf_ktime_get_ns();
	struct cpu_state *const state = own_state();
	struct run *const run = end_run(leaving->pid, now_ns);

	if (!state || !run)
		return 0;
	state->is_in_handler = state->is_in_hrtimer = false;
	state->sender = 0;
	describe_current(&run->waker);

	struct switch_record header = { run->waker.pid, run->waker.tid, SWITCH_IS_PREEMPTED };
	if (run->waker.kind == WAKER_TARGET || (run->waker.kind == WAKER_KERNEL && is_target(leaving, header.tid))) {
		if (context->args[0] || leaving->__state == TASK_RUNNING) {
			begin_queueing(leaving, header.tid, now_ns);
			send(context, &outputs, &header, sizeof(header));
		} else {
			forget_queueing(header.tid);
			report_blocking(context, header.pid, header.tid, now_ns);
		}
	}

	const int32_t tid = id_of(next);
	if (is_target(next, tid))
		report_resuming(context, tid, now_ns);
	return 0;
}

PROGRAM(on_wakeup)
{
	struct task_struct *const task = (void *)context->args[0];
	struct switch_record record = { .tid = id_of(task), .kind = SWITCH_IS_WOKEN };

	if (!is_target(task, record.tid))
		return 0;

	/* A thread that was preempted on its way to sleep has been waiting for a CPU since then. */
	if (!is_queued(record.tid))
		begin_queueing(task, record.tid, bpf_ktime_get_ns());
	record.pid = pid_of(task);
	send(context, &outputs, &record, sizeof(record));
	return 0;
}

PROGRAM(on_new_task)
{
	struct task_struct *const task = (void *)context->args[0];
	const int32_t tid = id_of(task);

	if (is_target(task, tid))
		begin_queueing(task, tid, bpf_ktime_get_ns());
	return 0;
}

/* Returns WAKER_NONE if the current task itself is at work. */
static __always_inline enum waker_kind interrupt_kind(const struct cpu_state *state)
{
	const int32_t task = current_task()->pid;

	if (state->is_in_hrtimer)
		return WAKER_TIMER;
	if (state->is_in_handler)
		return WAKER_INTERRUPT;
	if (state->softirq_kind != WAKER_NONE && state->softirq_task == task)
		return state->softirq_kind;
	return task ? WAKER_NONE : WAKER_INTERRUPT;
}

/* The kernel copies the current task's user stack, so this is only for a WAKER_TARGET. */
static __always_inline void send_with_stack(void *context, struct cause_record *record)
{
	if (!send(context, &stack_outputs, record, sizeof(*record)))
		send(context, &outputs, record, sizeof(*record));
}

PROGRAM(on_waking)
{
	struct task_struct *const task = (void *)context->args[0];
	const int32_t tid = inlined_id_of(task);

	/*
	 * A thread that is woken on its own CPU has not blocked. In all other cases interrupts are off, so nothing else
	 * uses the CPU's record until the last tail call has returned.
	 */
	if (!is_target(task, tid) || context->args[0] == bpf_get_current_task())
		return 0;

	struct cpu_state *const state = own_state();
	if (!state)
		return 0;

	struct cause_record *const record = &state->waking;
	record->header = (struct switch_record){ pid_of(task), tid, SWITCH_IS_WAKING };
	record->waker = (struct waker){ .kind = interrupt_kind(state) };
	barrier();
	if (record->waker.kind == WAKER_NONE) {
		describe_current(&record->waker);
		if (current_details()->flags & PF_EXITING)
			record->waker.kind = WAKER_EXIT;
	}
	if (record->waker.kind != WAKER_TARGET) {
		send(context, &outputs, record, sizeof(*record));
		return 0;
	}
	bpf_tail_call(context, &steps, STEP_WAKER_FRAMES);
	send_with_stack(context, record);
	return 0;
}

PROGRAM(sample_waker)
{
	struct cpu_state *const state = own_state();

	if (state && state->waking.waker.kind == WAKER_TARGET)
		send_with_stack(context, &state->waking);
	return 0;
}

/* After a device's interrupt, received packets may be its own as well as the sender's. */
PROGRAM(enter_handler)
{
	struct cpu_state *const state = own_state();

	if (!state)
		return 0;
	state->is_in_handler = true;
	state->sender = 0;
	if (state->is_in_softirq && state->softirq_kind == WAKER_NONE)
		state->softirq_kind = WAKER_INTERRUPT;
	return 0;
}

PROGRAM(leave_handler)
{
	struct cpu_state *const state = own_state();

	if (state)
		state->is_in_handler = false;
	return 0;
}

PROGRAM(enter_hrtimer)
{
	struct cpu_state *const state = own_state();

	if (state)
		state->is_in_hrtimer = true;
	return 0;
}

PROGRAM(leave_hrtimer)
{
	struct cpu_state *const state = own_state();

	if (state)
		state->is_in_hrtimer = false;
	return 0;
}

PROGRAM(enter_softirq)
{
	struct cpu_state *const state = own_state();
	const uint64_t softirq = context->args[0];

	if (!state)
		return 0;
	state->softirq_task = current_task()->pid;
	state->softirq_kind = softirq == TIMER_SOFTIRQ || softirq == HRTIMER_SOFTIRQ ? WAKER_TIMER : WAKER_INTERRUPT;
	state->is_in_softirq = true;
	if (softirq != NET_RX_SOFTIRQ)
		return 0;
	if (state->sender && state->sender == state->softirq_task)
		state->softirq_kind = WAKER_NONE;
	state->sender = 0;
	return 0;
}

PROGRAM(leave_softirq)
{
	struct cpu_state *const state = own_state();

	if (state) {
		state->is_in_softirq = false;
		state->softirq_kind = WAKER_NONE;
	}
	return 0;
}

/* A loopback or veth device receives in a softirq that runs inside the sender's system call. */
PROGRAM(on_packet)
{
	struct cpu_state *const state = own_state();

	if (state && interrupt_kind(state) == WAKER_NONE)
		state->sender = current_task()->pid;
	return 0;
}
