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

_Static_assert(sizeof(struct goroutine_buffer) <= sizeof(struct code_buffer), "the walk borrows the code buffer");

static __always_inline uint64_t go_g_of_task(struct task_struct *task, const struct go_instance *go)
{
	struct task_struct___x86 *const x86 = (void *)task;

	return bpf_core_field_exists(x86->thread.fsbase) ? go_current_g(NULL, go, BPF_CORE_READ(x86, thread.fsbase))
	                                                 : 0;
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
