/* How a BPF program reads the current task's system call from its user registers. This takes Linux 5.15. */
#pragma once

#include "events/bpf/causes.h"
#include "events/bpf/target.bpf.h"

enum {
	PF_EXITING = 0x4,
	PF_KTHREAD = 0x200000,
	X86_TS_COMPAT = 0x2,
	ARM64_PSR_MODE32 = 0x10
};

/* libbpf ignores what follows three underscores in the name of a struct. */
struct pt_regs___x86_call {
	unsigned long di, si, dx, r10, r8, r9, bx, cx, bp, orig_ax, ip;
} RELOCATED;

struct pt_regs___arm64_call {
	uint64_t regs[31], pc, pstate, orig_x0;
	int32_t syscallno;
} RELOCATED;

struct thread_info___x86_call {
	uint32_t status;
} RELOCATED;

struct task_struct___call {
	struct thread_info___x86_call thread_info;
	uint32_t flags;
} RELOCATED;

struct syscall_arguments {
	uint64_t at[6];
};

static __always_inline bool is_x86(void)
{
	return bpf_core_field_exists(((struct pt_regs___x86_call *)0)->orig_ax);
}

static __always_inline bool is_arm64(void)
{
	return bpf_core_field_exists(((struct pt_regs___arm64_call *)0)->orig_x0);
}

/* This takes a call into the kernel, so the functions below are given its result. */
static __always_inline void *current_user_registers(void)
{
	return (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* Returns NO_SYSCALL in a fault or an interrupt from user space, and for the kernel's own threads. */
static __always_inline uint16_t current_syscall(const void *registers)
{
	const struct task_struct___call *const task = (void *)bpf_get_current_task_btf();
	const struct pt_regs___x86_call *const x86 = registers;
	const struct pt_regs___arm64_call *const arm64 = (const void *)x86;
	uint32_t number = NO_SYSCALL;
	bool is_compat = false;

	if (task->flags & PF_KTHREAD)
		return NO_SYSCALL;

	/* The threads that the kernel starts inside a process, as for io_uring, have no user address. */
	if (is_x86() && x86->ip) {
		number = (uint32_t)x86->orig_ax;
		is_compat = task->thread_info.status & X86_TS_COMPAT;
		barrier();
	} else if (is_arm64() && arm64->pc) {
		number = (uint32_t)arm64->syscallno;
		is_compat = arm64->pstate & ARM64_PSR_MODE32;
	}
	return (uint16_t)(number >= NO_SYSCALL ? NO_SYSCALL : is_compat ? number | SYSCALL_IS_COMPAT : number);
}

/* Returns the lower half of the first argument, which is all of a descriptor. */
static __always_inline uint32_t read_first_argument(const void *registers, uint16_t syscall)
{
	const volatile struct pt_regs___x86_call *const x86 = registers;
	const volatile struct pt_regs___arm64_call *const arm64 = registers;
	uint64_t argument = 0;

	/* The barriers keep the compiler from merging the loads, which libbpf must relocate one by one. */
	if (is_arm64())
		argument = arm64->orig_x0;
	barrier();
	if (is_x86() && syscall & SYSCALL_IS_COMPAT)
		argument = x86->bx;
	barrier();
	if (is_x86() && !(syscall & SYSCALL_IS_COMPAT))
		argument = x86->di;
	return (uint32_t)argument;
}

/* The registers keep the arguments until the call has returned, unless it is an exec or a return from a signal. */
static __always_inline void read_syscall_arguments(const void *registers, uint16_t syscall,
                                                   struct syscall_arguments *arguments)
{
	const volatile struct pt_regs___x86_call *const x86 = registers;
	const volatile struct pt_regs___arm64_call *const arm64 = (const volatile void *)x86;

	if (is_arm64())
		*arguments = (struct syscall_arguments){ { arm64->orig_x0, arm64->regs[1], arm64->regs[2],
			                                   arm64->regs[3], arm64->regs[4], arm64->regs[5] } };
	else if (!is_x86())
		*arguments = (struct syscall_arguments){ 0 };
	else if (syscall & SYSCALL_IS_COMPAT)
		*arguments = (struct syscall_arguments){ { (uint32_t)x86->bx, (uint32_t)x86->cx, (uint32_t)x86->dx,
			                                   (uint32_t)x86->si, (uint32_t)x86->di, (uint32_t)x86->bp } };
	else
		*arguments = (struct syscall_arguments){ { x86->di, x86->si, x86->dx, x86->r10, x86->r8, x86->r9 } };
}
