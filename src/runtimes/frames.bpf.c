/*
 * The BPF programs that walk an interpreter's frames inside a sample. What they write reaches the ring directly before
 * that sample. events/bpf/frames_bpf.h loads those that the events need.
 */
#include "events/bpf/target.bpf.h"
#include "src/runtimes/go/sample.bpf.h"
#include "src/runtimes/python/site.h"
#include "src/runtimes/python/walk.h"

enum {
	MAX_PROGRAMS = 4096,
	STEPS_PER_ROUND = 32,
	SEARCH_ROUNDS = PYTHON_MAX_SEARCHES / STEPS_PER_ROUND + 1,
	MAX_ROUNDS = 128 /* a description ends a round, so this also limits the new code in one stack */
};

struct scratch {
	uint64_t is_busy; /* a program on a uprobe can be preempted, and run again on the same CPU */
	struct walk_state state;
	struct python_walk python;
};

struct walk_cache cache;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_PROGRAMS);
	__uint(key_size, sizeof(struct program_key));
	__uint(value_size, sizeof(struct runtime_instance));
} instances SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct code_buffer));
} code_buffers SEC(".maps");

/* What syscall_site has found. The next step takes it, and leaves 0. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint64_t));
} sites SEC(".maps");

/* The host is the program's context. Only host_send needs it, and global functions pass NULL. */
static __always_inline bool host_read(__attribute__((unused)) struct walk_host *host, void *to, uint32_t size,
                                      uint64_t address)
{
	return !bpf_probe_read_user(to, size, (const void *)address);
}

static __always_inline bool host_send(struct walk_host *host, void *record, uint32_t size)
{
	return !bpf_perf_event_output(host, &outputs, BPF_F_CURRENT_CPU, record, size);
}

static __always_inline struct walk_cache *host_cache(__attribute__((unused)) struct walk_host *host)
{
	return &cache;
}

static __always_inline struct code_buffer *host_code_buffer(__attribute__((unused)) struct walk_host *host)
{
	return bpf_map_lookup_elem(&code_buffers, &(uint32_t){ 0 });
}

static __always_inline struct scratch *own_scratch(void)
{
	return bpf_map_lookup_elem(&scratches, &(uint32_t){ 0 });
}

static __always_inline int32_t id_in_own_namespace(struct task_struct *task)
{
	struct pid *const ids = BPF_CORE_READ(task, thread_pid);
	struct upid *const id = id_at_level(ids, BPF_CORE_READ(ids, level));

	return BPF_CORE_READ(id, nr);
}

int step_once(void);
int step_round(void);
int step_to_site(void);

/* The verifier checks a global function once, however often it is called. These return whether there is more to do. */
__noinline int step_once(void)
{
	struct scratch *const scratch = own_scratch();

	return scratch && python_step(NULL, &scratch->state, &scratch->python) && !scratch->state.has_description;
}

__noinline int step_round(void)
{
	for (uint32_t i = 0; i < STEPS_PER_ROUND; i++)
		if (!step_once())
			return false;
	return true;
}

__noinline int step_to_site(void)
{
	struct scratch *const scratch = own_scratch();

	return scratch && python_step_to_site(NULL, &scratch->state, &scratch->python);
}

/*
 * Returns whether there is more to do. Inlined, this can give its caller's loop a back edge that is no jump, which
 * the verifier of Linux 6.1 refuses.
 */
static __noinline bool walk_round(void *context, struct walk_state *state, bool is_whole)
{
	if (step_round())
		return true;
	if (!state->has_description)
		return false;
	walk_send_description(context, state);
	return is_whole;
}

static __always_inline void walk(void *context, struct task_struct *task, bool is_whole)
{
	struct mm_struct *const memory = BPF_CORE_READ(task, mm);
	const struct program_key key = { BPF_CORE_READ(memory, start_code), BPF_CORE_READ(memory, end_code),
		                         BPF_CORE_READ(memory, start_stack) };
	const struct runtime_instance *const instance = bpf_map_lookup_elem(&instances, &key);
	struct scratch *const scratch = instance ? own_scratch() : NULL;

	if (!scratch || scratch->is_busy)
		return;

	struct walk_state *const state = &scratch->state;
	scratch->is_busy = true;
	if (instance->runtime == RUNTIME_GO) {
		if (is_whole)
			go_sample(context, task, instance, key.stack_start);
		scratch->is_busy = false;
		return;
	}
	state->pid = id_in_own_namespace(BPF_CORE_READ(task, group_leader));
	state->tid = id_in_own_namespace(task);
	state->time_ns = bpf_ktime_get_ns();
	state->is_whole = is_whole;
	state->record.header.stack_start = key.stack_start;
	walk_begin(state, instance);
	python_begin(context, state, &scratch->python, instance);
	for (uint32_t i = 0; i < (is_whole ? MAX_ROUNDS : SEARCH_ROUNDS); i++)
		if (!walk_round(context, state, is_whole))
			break;
	walk_send(context, state);
	scratch->is_busy = false;
}

/*
 * The kernel writes the sample only if the program returns 1. On a tracepoint or a probe that would hold for all its
 * other users too, so there the program does not filter.
 */
#define PROGRAM(name, section, filters, is_whole)                                                                      \
	int name(void *context);                                                                                       \
	SEC(section) int name(void *context)                                                                           \
	{                                                                                                              \
		struct task_struct *const task = (void *)bpf_get_current_task();                                       \
                                                                                                                       \
		if (settings.kind != TARGET_ALL && !is_target(task, id_of(task)))                                      \
			return !(filters);                                                                             \
		walk(context, task, is_whole);                                                                         \
		return 1;                                                                                              \
	}

PROGRAM(sample_top, "perf_event", true, false)
PROGRAM(sample_stack, "perf_event", true, true)
PROGRAM(trace_top, "tracepoint", false, false)
PROGRAM(trace_stack, "tracepoint", false, true)
PROGRAM(probe_top, "kprobe", false, false)
PROGRAM(probe_stack, "kprobe", false, true)

/* The program that makes the tail call has checked the target, and the next step writes the sample. */
#define STEP(name, next, is_whole)                                                                                     \
	int name(void *context);                                                                                       \
	SEC("raw_tp") int name(void *context)                                                                          \
	{                                                                                                              \
		walk(context, (void *)bpf_get_current_task(), is_whole);                                               \
		bpf_tail_call(context, &steps, next);                                                                  \
		return 0;                                                                                              \
	}

STEP(waker_top, STEP_WAKER_SAMPLE, false)
STEP(waker_stack, STEP_WAKER_SAMPLE, true)
STEP(syscall_top, STEP_SYSCALL_SAMPLE, false)
STEP(syscall_stack, STEP_SYSCALL_SAMPLE, true)

/*
 * Returns a hash of the place in Python's code that the current thread is at, or else 1, or 0 if its process has no
 * runtime. This runs for every system call, so the search for the thread is short. The walk of a sample searches on,
 * and leaves what it finds in the cache.
 */
static __always_inline uint64_t interpreted_site(void)
{
	struct task_struct *const task = bpf_get_current_task_btf();
	const struct mm_struct *const memory = task->mm;
	const struct program_key key = { memory->start_code, memory->end_code, memory->start_stack };
	const struct runtime_instance *const instance = bpf_map_lookup_elem(&instances, &key);
	struct scratch *const scratch = instance && instance->runtime == RUNTIME_PYTHON ? own_scratch() : NULL;

	if (!scratch)
		return instance != NULL;

	struct walk_state *const state = &scratch->state;
	const bool is_in_namespace = task->thread_pid->level;
	state->pid = is_in_namespace ? id_in_own_namespace(task->group_leader) : task->group_leader->pid;
	state->tid = is_in_namespace ? id_in_own_namespace(task) : task->pid;
	walk_begin(state, instance);
	python_begin(NULL, state, &scratch->python, instance);
	for (uint32_t i = 0; i < STEPS_PER_ROUND; i++)
		if (!step_to_site())
			break;
	return state->count ? mix(mix(0, state->frames[0].code), (uint32_t)state->frames[0].position) | 1 : 1;
}

int syscall_site(void *context);

SEC("raw_tp")
int syscall_site(void *context)
{
	const uint64_t site = interpreted_site();
	uint64_t *const slot = site ? bpf_map_lookup_elem(&sites, &(uint32_t){ 0 }) : NULL;

	if (slot)
		*slot = site;
	bpf_tail_call(context, &steps, STEP_SYSCALL_COUNT);
	return 0;
}
