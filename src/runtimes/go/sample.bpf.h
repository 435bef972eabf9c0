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

/* Indexes of words in the kernel's struct pt_regs. */
enum {
	X86_64_SP = 19,
	ARM64_G = 28,
	ARM64_SP = 31
};

_Static_assert(sizeof(struct goroutine_buffer) <= sizeof(struct code_buffer), "the walk borrows the code buffer");

/* Returns 0 before Linux 5.15. */
static __always_inline uint64_t go_user_register(uint32_t index)
{
	uint64_t value = 0;

	if (bpf_core_enum_value_exists(enum bpf_func_id___5_15, BPF_FUNC_task_pt_regs___5_15))
		bpf_probe_read_kernel(&value, sizeof(value),
		                      (uint64_t *)bpf_task_pt_regs(bpf_get_current_task_btf()) + index);
	return value;
}

/* On arm64, Go code has its g in a register. C code does not, but only with cgo is it in thread-local storage too. */
static __always_inline uint64_t go_g_on_arm64(struct task_struct___arm64 *task, const struct go_instance *go)
{
	const uint64_t stored = go_current_g(NULL, go, BPF_CORE_READ(task, thread.uw.tp_value));
	struct go_g g;

	return go_is_of_thread(NULL, go, stored, &g) ? stored : go_user_register(ARM64_G);
}

static __always_inline void go_sample(void *context, void *task, const struct runtime_instance *instance,
                                      uint64_t stack_start)
{
	const struct go_instance *const go = (const void *)instance->layout;
	struct task_struct___x86 *const x86 = task;
	struct task_struct___arm64 *const arm64 = task;
	uint64_t current = 0, sp = 0;

	if (bpf_core_field_exists(x86->thread.fsbase)) {
		current = go_current_g(NULL, go, BPF_CORE_READ(x86, thread.fsbase));
		sp = go_user_register(X86_64_SP);
	} else if (bpf_core_field_exists(arm64->thread.uw.tp_value)) {
		current = go_g_on_arm64(arm64, go);
		sp = go_user_register(ARM64_SP);
	}

	struct goroutine_buffer *const buffer = (void *)host_code_buffer(context);
	const uint32_t size = buffer ? go_walk(context, go, current, sp, buffer) : 0;
	if (!size)
		return;
	buffer->record.frames.header.stack_start = stack_start;
	buffer->record.frames.instance = instance->number;
	host_send(context, buffer, (uint32_t)at_most(size, sizeof(*buffer)));
}
