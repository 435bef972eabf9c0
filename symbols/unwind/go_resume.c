#include "symbols/unwind/go_resume.h"

#include "src/base/text.h"
#include "symbols/unwind/go_chain.h"

enum {
	/* Up to Go 1.16, runtime.systemstack first puts a return address on the thread's stack. */
	PLANTED_BYTES = 8,

	/* Where runtime.asmcgocall saves the goroutine in older versions. Newer ones use its first words. */
	OLD_SAVE_OFFSET = 40
};

static uint64_t sp_of(const struct unwinding *unwinding)
{
	return unwinding->registers.values[unwinding->machine.sp];
}

static bool may_resume(const struct unwinding *unwinding)
{
	return unwinding->walk->goroutine.copy.size && !unwinding->is_in_goroutine &&
	       unwinding->registers.machine == MACHINE_X86_64;
}

/* The kernel's chain may still be needed, where the goroutine's copy ends or a callback has C callers. */
static void enter_copy(struct unwinding *unwinding, uint64_t sp)
{
	go_chain_advance(unwinding);
	unwinding->copy = unwinding->walk->goroutine.copy;
	unwinding->registers.values[unwinding->machine.sp] = sp;
	unwinding->is_in_goroutine = true;
}

void go_resume_interrupted(struct unwinding *unwinding)
{
	const struct stack_copy *const copy = &unwinding->walk->goroutine.copy;

	if (may_resume(unwinding) && unwinding->was_interrupted && unwinding_is_outside_copy(unwinding) &&
	    sp_of(unwinding) - copy->address < copy->size)
		enter_copy(unwinding, sp_of(unwinding));
}

bool go_resume_at_fp(struct unwinding *unwinding)
{
	const struct stack_copy *const copy = &unwinding->walk->goroutine.copy;
	const uint64_t fp = unwinding->registers.values[unwinding->machine.fp];

	if (!may_resume(unwinding) || unwinding->walk->goroutine.sp || fp - copy->address >= copy->size)
		return false;
	enter_copy(unwinding, fp);
	return true;
}

/* To find its way back, runtime.asmcgocall saves the g, and how deep it was in that goroutine's stack. */
static bool has_saved_goroutine(const struct unwinding *unwinding, uint64_t offset)
{
	const struct goroutine *const goroutine = &unwinding->walk->goroutine;
	struct stack_copy copy = unwinding->copy;
	uint64_t depth, g;

	return stack_read(&copy, sp_of(unwinding) + offset, &depth) &&
	       stack_read(&copy, sp_of(unwinding) + offset + sizeof(uint64_t), &g) && g == goroutine->g &&
	       depth == goroutine->stack_end - goroutine->sp;
}

/* On the thread's stack, runtime.systemstack only jumps to its function. It may be sampled there, but is no caller. */
static bool has_left_goroutine(const struct unwinding *unwinding, enum go_role role)
{
	const uint64_t depth = unwinding->walk->goroutine.system_sp - sp_of(unwinding);

	if (role == GO_ROLE_CALLS_C)
		return has_saved_goroutine(unwinding, 0) || has_saved_goroutine(unwinding, OLD_SAVE_OFFSET);
	return role == GO_ROLE_SYSTEMSTACK && depth <= (unwinding->was_interrupted ? 0 : PLANTED_BYTES);
}

bool go_resume_switch(struct unwinding *unwinding, enum go_role role)
{
	if (!may_resume(unwinding) || !unwinding->walk->goroutine.sp || !has_left_goroutine(unwinding, role))
		return false;
	enter_copy(unwinding, unwinding->walk->goroutine.sp);
	unwinding->was_interrupted = false;
	return true;
}

/* The function has no frame yet, so its return address is where its caller has put it. */
bool go_resume_morestack(struct unwinding *unwinding)
{
	const struct goroutine *const goroutine = &unwinding->walk->goroutine;
	const char *const callee =
		may_resume(unwinding) && goroutine->sp ? go_chain_callee(unwinding, goroutine->pc) : NULL;
	struct stack_copy copy = goroutine->copy;
	uint64_t return_address;

	if (!callee || !text_starts_with(callee, "runtime.morestack") ||
	    !stack_read(&copy, goroutine->sp, &return_address) ||
	    walk_add_frame(unwinding->walk, goroutine->pc - 1) != STACK_COMPLETE)
		return false;
	enter_copy(unwinding, goroutine->sp + sizeof(uint64_t));
	unwinding->registers.pc = return_address;
	return true;
}
