/*
 * The BPF programs that count and time the target's system calls, and sample the stacks of some. A call's exit passes
 * through the steps leave_call, STEP_SYSCALL_SITE, count_call and, to be sampled, STEP_SYSCALL_FRAMES and sample_call.
 *
 * The kernel never runs a program on a tracepoint twice at once on one CPU, even if it can be preempted, so these steps
 * have their CPU's `struct leaving` to themselves. enter_call must not touch that.
 */
#include "events/bpf/resources.bpf.h"
#include "events/bpf/sampling.bpf.h"
#include "events/bpf/site.bpf.h"
#include "events/bpf/syscalls_shared.h"

enum {
	MAX_ERROR = 4095,
	ERROR_INTERRUPTED = 4,    /* EINTR */
	FIRST_RESTART_CODE = 512, /* ERESTARTSYS */
	NO_IOCTL_CODE = 515,      /* ENOIOCTLCMD */
	LAST_RESTART_CODE = 516,  /* ERESTART_RESTARTBLOCK */
	RECENT_FILES = 4,
	CPU_BITS = 13
};

enum {
	ENTRY_SCRATCH,
	EXIT_SCRATCH
};

/* The sites of sampled calls have this bit, and no others. */
#define SITE_IS_CALL (UINT64_C(1) << 63)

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
	uint64_t serial; /* of the last sample */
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
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct syscall_control));
} controls SEC(".maps");

/* The loader sets the sizes of this map and of the maps of sums. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct syscall_cpu));
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(struct sum_key));
	__uint(value_size, sizeof(struct sum));
} even_sums SEC(".maps"), odd_sums SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

/* Holds the map in which STEP_SYSCALL_SITE leaves a hash of the place in interpreted code, once there is one. */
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

static __always_inline struct syscall_cpu *own_cpu(void)
{
	return bpf_map_lookup_elem(&cpus, &(uint32_t){ bpf_get_smp_processor_id() });
}

static __always_inline void note_lost(bool is_unpaired)
{
	struct syscall_cpu *const cpu = own_cpu();

	if (cpu)
		__sync_fetch_and_add(is_unpaired ? &cpu->unpaired : &cpu->lost, 1);
}

static __always_inline uint16_t error_of(int64_t result, uint16_t syscall)
{
	const int64_t error = syscall & SYSCALL_IS_COMPAT ? -(int64_t)(int32_t)result : -result;

	if (error <= 0 || error > MAX_ERROR)
		return 0;
	return error >= FIRST_RESTART_CODE && error <= LAST_RESTART_CODE && error != NO_IOCTL_CODE ? ERROR_INTERRUPTED
	                                                                                           : (uint16_t)error;
}

static __always_inline bool add_to_sum(void *sums, const struct leaving *leaving)
{
	struct sum *const sum = bpf_map_lookup_elem(sums, &leaving->key);

	if (!sum)
		return false;
	sum->count++;
	sum->total_ns += leaving->duration_ns;
	if (sum->longest_ns < leaving->duration_ns)
		sum->longest_ns = leaving->duration_ns;
	sum->last_ns = leaving->end_ns;
	return true;
}

static __always_inline bool add_to_map(void *sums, uint64_t *filled, uint64_t nearly_full, struct leaving *leaving)
{
	struct sum_key *const key = &leaving->key;

	if (add_to_sum(sums, leaving))
		return true;
	if (*filled >= nearly_full) {
		/* A call that has been sampled keeps its site, or its sample would belong to no call. */
		key->site = key->site & SITE_IS_CALL ? key->site : 0;
		key->resource = 0;
		key->resource_kind = key->resource_kind == RESOURCE_NONE ? RESOURCE_NONE : RESOURCE_UNNAMED;
		if (add_to_sum(sums, leaving))
			return true;
	}

	const struct sum sum = { 1, leaving->duration_ns, leaving->duration_ns, leaving->end_ns,
		                 bpf_get_current_cgroup_id() };
	if (bpf_map_update_elem(sums, key, &sum, BPF_NOEXIST))
		return false;
	__sync_fetch_and_add(filled, 1);
	return true;
}

static __always_inline void add_call(struct syscall_control *control, struct leaving *leaving)
{
	const uint64_t step_ns = *(volatile uint64_t *)&control->step_ns;
	struct syscall_cpu *const cpu = own_cpu();

	if (!cpu || !step_ns)
		return;
	leaving->key.slice_end_ns = leaving->end_ns - (leaving->end_ns + control->phase_ns) % step_ns + step_ns;

	/* The exchanges are also memory barriers. */
	const uint64_t sequence = cpu->sequence;
	__sync_lock_test_and_set(&cpu->sequence, sequence + 1);
	const bool is_added = *(volatile uint32_t *)&control->current
	                              ? add_to_map(&odd_sums, &control->filled[1], control->nearly_full, leaving)
	                              : add_to_map(&even_sums, &control->filled[0], control->nearly_full, leaving);
	__sync_lock_test_and_set(&cpu->sequence, sequence + 2);
	if (!is_added)
		__sync_fetch_and_add(&cpu->lost, 1);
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
 * takes a quarter of the reads of current_resource. Any call on a path may rename the file.
 */
static __always_inline void read_resource_at_entry(struct call *call)
{
	struct file_scratch *const scratch = bpf_map_lookup_elem(&file_scratches, &(uint32_t){ ENTRY_SCRATCH });
	struct syscall_arguments arguments;

	if (!scratch)
		return;
	read_syscall_arguments(call->syscall, &arguments);
	follow_tick(call);

	struct recent_file *const recent = &call->recent[arguments.at[0] % RECENT_FILES];
	if (call->source == SOURCE_DESCRIPTOR && recent->place.dentry &&
	    find_file(scratch, (uint32_t)arguments.at[0]) && scratch->place.dentry == recent->place.dentry &&
	    scratch->place.mount == recent->place.mount) {
		call->resource = recent->resource;
		call->resource_kind = RESOURCE_NAMED;
		return;
	}
	barrier();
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

static __always_inline void read_resource_at_exit(struct call *call)
{
	struct syscall_arguments arguments;

	read_syscall_arguments(call->syscall, &arguments);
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

int enter_call(void *context);
int leave_call(struct bpf_raw_tracepoint_args *context);
int count_call(void *context);
int sample_call(void *context);

SEC("raw_tp/sys_enter")
int enter_call(__attribute__((unused)) void *context)
{
	struct task_struct *const task = bpf_get_current_task_btf();
	const int32_t tid = settings.pid_namespace ? id_of(task) : task->pid;

	if (!is_target(task, tid))
		return 0;

	struct call *const call = bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!call || call->start_ns)
		note_lost(call);
	if (!call)
		return 0;
	if (call->tid != tid)
		call->pid = id_of(task->group_leader);
	call->tid = tid;
	call->syscall = current_syscall();
	call->place = current_place(call->syscall);
	call->source = (uint8_t)resource_source_of(call->syscall);
	call->resource = call->resource_kind = RESOURCE_NONE;
	barrier();
	if (call->source != SOURCE_NONE && !is_read_at_exit(call->source))
		read_resource_at_entry(call);
	call->start_ns = bpf_ktime_get_ns();
	return 0;
}

/* Only a target has a `struct call`. */
SEC("raw_tp/sys_exit")
int leave_call(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *const task = bpf_get_current_task_btf();
	struct call *const call = bpf_task_storage_get(&calls, task, NULL, 0);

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
	const struct user_place place = current_place(call->syscall);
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
		leaving->key.site = site_hash(&leaving->scan, task, (uint64_t)(uint32_t)call->tid << 32 | call->syscall,
		                              place, end_ns);
	barrier();

	/* A path that had to be read early may have been in an absent page. If the call has failed, it is still there.
	 */
	if (is_read_at_exit(call->source) ||
	    (call->source >= SOURCE_EARLY_PATH && leaving->key.error && call->resource_kind == RESOURCE_UNNAMED))
		read_resource_at_exit(call);
	barrier();
	leaving->key.resource = call->resource;
	leaving->key.resource_kind = call->resource_kind;
	if (leaving->key.site)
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
		leaving->key.site = ((leaving->key.site ^ take_interpreted_site()) & ~SITE_IS_CALL) | 1;
	leaving->key.bucket = (uint8_t)duration_bucket(leaving->duration_ns);

	/* A sampled call takes a sum of its own. */
	const bool has_room = (control->current ? control->filled[1] : control->filled[0]) < control->nearly_full;
	if (leaving->key.site && sampler_draw(&leaving->sampler, leaving->key.site, leaving->end_ns,
	                                      has_room ? control->max_samples : 0, &leaving->sample.weight)) {
		bpf_tail_call(context, &steps, STEP_SYSCALL_FRAMES);
		bpf_tail_call(context, &steps, STEP_SYSCALL_SAMPLE);
	}
	add_call(control, leaving);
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
	add_call(control, leaving);
	return 0;
}
