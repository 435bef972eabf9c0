/* The part of Go's walk that only a BPF program can do: it finds the sampled thread's g in the kernel's structures. */
#pragma once

#include "events/bpf/target.bpf.h"
#include "src/runtimes/go/walk.h"

/* libbpf ignores what follows three underscores in the name of a struct. */
struct thread_struct___x86 {
	unsigned long fsbase;
} RELOCATED;

struct task_struct___x86 {
	struct thread_struct___x86 thread;
} RELOCATED;

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} uw;
} RELOCATED;

struct task_struct___arm64 {
	struct thread_struct___arm64 thread;
} RELOCATED;

enum bpf_func_id___5_15 {
	BPF_FUNC_task_pt_regs___5_15
};

enum {
	ARM64_G_REGISTER = 28
};

_Static_assert(sizeof(struct goroutine_buffer) <= sizeof(struct code_buffer), "the walk borrows the code buffer");

/* On arm64, Go code has its g in a register. C code does not, but only with cgo is it in thread-local storage too. */
static __always_inline uint64_t go_g_on_arm64(struct task_struct___arm64 *task, const struct go_instance *go)
{
	uint64_t current = go_current_g(NULL, go, BPF_CORE_READ(task, thread.uw.tp_value));
	struct go_g g;

	if (bpf_core_enum_value_exists(enum bpf_func_id___5_15, BPF_FUNC_task_pt_regs___5_15) &&
	    !go_is_of_thread(NULL, go, current, &g))
		bpf_probe_read_kernel(&current, sizeof(current),
		                      (uint64_t *)bpf_task_pt_regs(bpf_get_current_task_btf()) + ARM64_G_REGISTER);
	return current;
}

static __always_inline uint64_t go_g_of_task(void *task, const struct go_instance *go)
{
	struct task_struct___x86 *const x86 = task;
	struct task_struct___arm64 *const arm64 = task;

	if (bpf_core_field_exists(x86->thread.fsbase))
		return go_current_g(NULL, go, BPF_CORE_READ(x86, thread.fsbase));
	return bpf_core_field_exists(arm64->thread.uw.tp_value) ? go_g_on_arm64(arm64, go) : 0;
}

static __always_inline void go_sample(void *context, struct task_struct *task, const struct runtime_instance *instance,
                                      uint64_t stack_start)
{
	const struct go_instance *const go = (const void *)instance->layout;
	struct goroutine_buffer *const buffer = (void *)host_code_buffer(context);
	const uint32_t size = buffer ? go_walk(context, go, go_g_of_task(task, go), buffer) : 0;

	if (!size)
		return;
	buffer->record.frames.header.stack_start = stack_start;
	buffer->record.frames.instance = instance->number;
	host_send(context, buffer, (uint32_t)at_most(size, sizeof(*buffer)));
}
