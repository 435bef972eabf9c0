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

enum bpf_func_id___5_15 {
	BPF_FUNC_task_pt_regs___5_15
};

enum {
	X86_64_SP = 19 /* the index of that word in the kernel's struct pt_regs */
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

static __always_inline void go_sample(void *context, void *task, const struct runtime_instance *instance,
                                      uint64_t stack_start)
{
	const struct go_instance *const go = (const void *)instance->layout;
	struct task_struct___x86 *const x86 = task;
	struct goroutine_buffer *const buffer = (void *)host_code_buffer(context);

	if (!bpf_core_field_exists(x86->thread.fsbase) || !buffer)
		return;

	const uint64_t current = go_current_g(context, go, BPF_CORE_READ(x86, thread.fsbase));
	const uint32_t size = go_walk(context, go, current, go_user_register(X86_64_SP), buffer);
	if (!size)
		return;
	buffer->record.frames.header.stack_start = stack_start;
	buffer->record.frames.instance = instance->number;
	host_send(context, buffer, (uint32_t)at_most(size, sizeof(*buffer)));
}
