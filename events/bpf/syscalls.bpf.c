/*
 * The BPF programs that count and time the target's system calls, and sample the stacks of some. A call's exit passes
 * through the steps leave_call, STEP_SYSCALL_SITE, count_call and, to be sampled, STEP_SYSCALL_FRAMES and sample_call.
 * A process that has no runtime mostly skips the two steps for runtimes.
 *
 * The kernel never runs a program on a tracepoint twice at once on one CPU, even if it can be preempted, so these steps
 * have their CPU's `struct leaving` to themselves. enter_call must not touch that.
 */
#define MAX_RESOURCE_NAMES 32768

#include "events/bpf/resources.bpf.h"
#include "events/bpf/sampling.bpf.h"
#include "events/bpf/site.bpf.h"
#include "events/bpf/sums.bpf.h"

enum {
	MAX_ERROR = 4095,
	ERROR_INTERRUPTED = 4,    /* EINTR */
	FIRST_RESTART_CODE = 512, /* ERESTARTSYS */
	NO_IOCTL_CODE = 515,      /* ENOIOCTLCMD */
	LAST_RESTART_CODE = 516,  /* ERESTART_RESTARTBLOCK */
	RECENT_FILES = 4,
	NATIVE_NS = 1000000, /* for how long a process that has no runtime is not asked again */
	CPU_BITS = 13
};

enum {
	ENTRY_SCRATCH,
	EXIT_SCRATCH
};

struct task_struct___storage {
	struct bpf_local_storage *bpf_storage;
} RELOCATED;

/* A file that a thread has used during the current tick. */
struct recent_file {
	struct place place;
	uint64_t resource;
};

/* What is known of a thread's call from its entry. */
struct call {
	uint64_t start_ns; /* 0 between calls */
	uint64_t resource;
	uint64_t tick, tick_ns; /* the jiffies and the time at which the thread last read the clock for a resource */
	struct user_place place;
	int32_t pid, tid;
	int32_t kernel_tid; /* changes with `tid`, when a thread that is not the first calls exec */
	uint16_t syscall;
	uint8_t resource_kind;
	uint8_t source;                          /* enum resource_source */
	struct recent_file recent[RECENT_FILES]; /* by descriptor */
};

/* The call that is ending on a CPU. */
struct leaving {
	struct sum_key key;
	uint64_t duration_ns, end_ns;
	struct syscall_sample sample;
	uint64_t serial;          /* of the last sample */
	uint64_t native_until_ns; /* until then, the process `native_pid` is taken to have no runtime */
	int32_t native_pid;
	bool is_native;
	struct sampler sampler;
	struct site_scan scan;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct call);
} calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct leaving));
} leavings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

/* Holds the map `sites` of the program in STEP_SYSCALL_SITE, once there is one. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
			__uint(max_entries, 1);
			__uint(key_size, sizeof(uint32_t));
			__uint(value_size, sizeof(uint64_t));
		});
} interpreted_sites SEC(".maps");

static __always_inline void *only_value(void *map)
{
	return bpf_map_lookup_elem(map, &(uint32_t){ 0 });
}

static __always_inline uint16_t error_of(int64_t result, uint16_t syscall)
{
	const int64_t error = syscall & SYSCALL_IS_COMPAT ? -(int64_t)(int32_t)result : -result;

	if (error <= 0 || error > MAX_ERROR)
		return 0;
	return error >= FIRST_RESTART_CODE && error <= LAST_RESTART_CODE && error != NO_IOCTL_CODE ? ERROR_INTERRUPTED
	                                                                                           : (uint16_t)error;
}

static __always_inline void forget_files(struct call *call)
{
	for (uint32_t i = 0; i < RECENT_FILES; i++)
		call->recent[i].place.dentry = NULL;
}

/* A time that is at most a tick old will do for resources, and saves reading the clock. */
static __always_inline void follow_tick(struct call *call)
{
	const uint64_t tick = bpf_jiffies64();

	if (call->tick != tick) {
		call->tick = tick;
		call->tick_ns = bpf_ktime_get_ns();
		forget_files(call);
	}
}

static __always_inline void read_resource(struct call *call, const struct syscall_arguments *arguments,
                                          uint32_t scratch_index)
{
	const struct resource resource = current_resource(call->source, arguments, scratch_index, call->tick_ns);

	call->resource = resource.id;
	call->resource_kind = resource.kind;
}

/*
 * A dentry that has a parent is freed only after an RCU grace period, so within a tick its address tells the file. That
 * takes few of the reads of current_resource. Any call on a path may rename the file.
 */
static __always_inline void read_resource_at_entry(struct call *call, const void *registers)
{
	struct file_scratch *const scratch = bpf_map_lookup_elem(&file_scratches, &(uint32_t){ ENTRY_SCRATCH });
	struct syscall_arguments arguments;

	if (!scratch)
		return;
	follow_tick(call);

	const uint32_t fd = read_first_argument(registers, call->syscall);
	struct recent_file *const recent = &call->recent[fd % RECENT_FILES];
	if (call->source == SOURCE_DESCRIPTOR && recent->place.dentry && find_file(scratch, fd) &&
	    scratch->place.dentry == recent->place.dentry && scratch->place.mount == recent->place.mount) {
		call->resource = recent->resource;
		call->resource_kind = RESOURCE_NAMED;
		return;
	}
	barrier();
	read_syscall_arguments(registers, call->syscall, &arguments);
	read_resource(call, &arguments, ENTRY_SCRATCH);
	barrier();
	if (call->source != SOURCE_DESCRIPTOR)
		return;
	recent->place.dentry = NULL;

	/* To read a new name, current_resource moves `place` up to the root and leaves text. */
	if (call->resource_kind == RESOURCE_NAMED && !scratch->name.length && scratch->name.form == NAME_PATH &&
	    !scratch->name.is_cut && scratch->parent != scratch->place.dentry)
		*recent = (struct recent_file){ scratch->place, call->resource };
}

/*
 * A path that had to be read early may have been in an absent page. If the call has failed, it is still there. After an
 * execve, the kernel has left a copy behind the new environment.
 */
static __always_inline bool can_read_at_exit(const struct call *call, uint16_t error, bool has_moved)
{
	return is_read_at_exit(call->source) ||
	       (call->resource_kind == RESOURCE_UNNAMED &&
	        (has_moved ? call->source == SOURCE_EARLY_PATH : call->source >= SOURCE_EARLY_PATH && error));
}

static __always_inline void read_resource_at_exit(struct call *call, const void *registers, bool has_moved)
{
	struct syscall_arguments arguments;

	read_syscall_arguments(registers, call->syscall, &arguments);
	if (has_moved && call->source == SOURCE_EARLY_PATH)
		arguments.at[0] = bpf_get_current_task_btf()->mm->env_end;
	follow_tick(call);
	forget_files(call);
	read_resource(call, &arguments, EXIT_SCRATCH);
}

static __always_inline uint64_t take_interpreted_site(void)
{
	void *const map = only_value(&interpreted_sites);
	uint64_t *const slot = map ? only_value(map) : NULL;

	if (!slot)
		return 0;

	const uint64_t site = *slot;
	*slot = 0;
	return site;
}

static __always_inline void finish_site(struct leaving *leaving)
{
	const uint64_t interpreted = leaving->is_native ? 0 : take_interpreted_site();

	if (!interpreted && !leaving->is_native) {
		leaving->native_pid = leaving->key.pid;
		leaving->native_until_ns = leaving->end_ns + NATIVE_NS;
	}
	leaving->key.site = ((leaving->key.site ^ interpreted) & ~SITE_IS_CALL) | 1;
}

/* Most tasks have no storage of any kind, and are spared the call into the kernel. */
static __always_inline struct call *known_call(struct task_struct *task)
{
	return ((struct task_struct___storage *)task)->bpf_storage ? bpf_task_storage_get(&calls, task, NULL, 0) : NULL;
}

/* In a pid namespace an id takes many reads, which are saved for the targets and for the tasks in no namespace. */
static __always_inline int32_t current_tid(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return task->pid;
	if (!task->thread_pid->level)
		return 0;

	const struct call *const call = known_call(task);
	return call && call->kernel_tid == task->pid ? call->tid : id_of(task);
}

int enter_call(void *context);
int leave_call(struct bpf_raw_tracepoint_args *context);
int count_call(void *context);
int sample_call(void *context);

SEC("raw_tp/sys_enter")
int enter_call(__attribute__((unused)) void *context)
{
	struct task_struct *const task = bpf_get_current_task_btf();
	const int32_t tid = current_tid(task);

	if (!is_target(task, tid))
		return 0;

	struct call *const call = bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!call || call->start_ns)
		note_lost(call);
	if (!call)
		return 0;
	if (call->tid != tid) {
		call->pid = id_of(task->group_leader);
		call->tid = tid;
		call->kernel_tid = task->pid;
	}

	const void *const registers = current_user_registers();
	call->syscall = current_syscall(registers);
	call->place = current_place(registers, call->syscall);
	call->source = (uint8_t)resource_source_of(call->syscall);
	call->resource = call->resource_kind = RESOURCE_NONE;
	barrier();
	if (call->source != SOURCE_NONE && !is_read_at_exit(call->source))
		read_resource_at_entry(call, registers);
	call->start_ns = bpf_ktime_get_ns();
	return 0;
}

/* Only a target has a `struct call`. */
SEC("raw_tp/sys_exit")
int leave_call(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *const task = bpf_get_current_task_btf();
	struct call *const call = known_call(task);

	if (!call)
		return 0;

	const uint64_t end_ns = bpf_ktime_get_ns(), start_ns = call->start_ns;
	const struct syscall_control *const control = only_value(&controls);
	struct leaving *const leaving = only_value(&leavings);
	call->start_ns = 0;
	if (!control || !leaving || !control->step_ns)
		return 0;
	if (!start_ns) {
		if (is_target(task, call->tid))
			note_lost(true);
		return 0;
	}

	/* After a sigreturn or a successful execve, the registers and the stack are not those of the call. */
	const void *const registers = current_user_registers();
	const struct user_place place = current_place(registers, call->syscall);
	const bool has_moved = place.ip != call->place.ip || place.sp != call->place.sp;
	leaving->end_ns = end_ns;
	leaving->duration_ns = end_ns - start_ns;
	leaving->key = (struct sum_key){ .pid = call->pid,
		                         .tid = call->tid,
		                         .syscall = call->syscall,
		                         .error = has_moved ? 0 : error_of((int64_t)context->args[1], call->syscall),
		                         .cpu = (uint16_t)bpf_get_smp_processor_id() };

	/* The call may have changed the thread's user, and the stack of one that is no target must not be read. */
	if (!has_moved && is_target(task, call->tid))
		leaving->key.site = site_hash(&leaving->scan, task, registers,
		                              (uint64_t)(uint32_t)call->tid << 32 | call->syscall, place, end_ns);
	barrier();
	if (can_read_at_exit(call, leaving->key.error, has_moved))
		read_resource_at_exit(call, registers, has_moved);
	barrier();
	leaving->key.resource = call->resource;
	leaving->key.resource_kind = call->resource_kind;
	leaving->is_native = leaving->native_pid == call->pid && end_ns < leaving->native_until_ns;
	if (leaving->key.site && !leaving->is_native)
		bpf_tail_call(context, &steps, STEP_SYSCALL_SITE);
	bpf_tail_call(context, &steps, STEP_SYSCALL_COUNT);
	return 0;
}

SEC("raw_tp")
int count_call(void *context)
{
	struct syscall_control *const control = only_value(&controls);
	struct leaving *const leaving = only_value(&leavings);

	if (!control || !leaving)
		return 0;
	if (leaving->key.site)
		finish_site(leaving);
	leaving->key.bucket = (uint8_t)duration_bucket(leaving->duration_ns);

	/* A sampled call takes a sum of its own. */
	const bool has_room = (control->current ? control->filled[1] : control->filled[0]) < control->nearly_full;
	if (leaving->key.site && sampler_draw(&leaving->sampler, leaving->key.site, leaving->end_ns,
	                                      has_room ? control->max_samples : 0, &leaving->sample.weight)) {
		/* Interpreted frames must not stand for the calls of a site that does not tell them apart. */
		if (!leaving->is_native)
			bpf_tail_call(context, &steps, STEP_SYSCALL_FRAMES);
		bpf_tail_call(context, &steps, STEP_SYSCALL_SAMPLE);
	}
	add_call(control, &leaving->key, leaving->duration_ns, leaving->end_ns);
	return 0;
}

SEC("raw_tp")
int sample_call(void *context)
{
	struct syscall_control *const control = only_value(&controls);
	struct leaving *const leaving = only_value(&leavings);

	if (!control || !leaving)
		return 0;

	/* The serial follows the clock, so that it does not start over when the programs are loaded again. */
	const uint64_t tick = leaving->end_ns >> 8;
	leaving->serial = leaving->serial < tick ? tick : leaving->serial + 1;
	leaving->sample.call = SITE_IS_CALL | leaving->serial << CPU_BITS | leaving->key.cpu;
	leaving->sample.site = leaving->key.site;
	if (!bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, &leaving->sample, sizeof(leaving->sample))) {
		sampler_note_written(leaving->key.site, leaving->end_ns);
		leaving->key.site = leaving->sample.call;
		leaving->end_ns = bpf_ktime_get_ns();
	}
	add_call(control, &leaving->key, leaving->duration_ns, leaving->end_ns);
	return 0;
}
