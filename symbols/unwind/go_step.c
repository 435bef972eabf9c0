/*
 * On x86-64, a Go frame ends in the saved frame pointer and the return address, as in C. On arm64 it starts with the
 * return address, and the saved frame pointer is the word below the stack pointer. On both, the frame pointer points to
 * those two words, the frame record. A function whose delta is 0 has no frame.
 */
#include "symbols/unwind/go_step.h"

#include "symbols/unwind/go_chain.h"
#include "symbols/unwind/go_resume.h"

enum {
	ARM64_INJECTED_BYTES = 16, /* hold the link register of an interrupted function */
	ARM64_DUFF_BYTES = 24,     /* how far the frame pointer is below the stack pointer for runtime.duffcopy */
	X86_64_DUFF_BYTES = 16,
	MAX_NEWSTACK_BYTES = 4096, /* of its frame */
	UNKNOWN_CODE_OFFSET = 1    /* lies in the ELF header, and so in no function */
};

static bool is_arm64(const struct unwinding *unwinding)
{
	return unwinding->registers.machine == MACHINE_ARM64;
}

/* Returns where the frame record is in a frame with this stack pointer. */
static uint64_t record_address(const struct unwinding *unwinding, uint64_t sp, int32_t delta)
{
	return sp + (is_arm64(unwinding) ? 0 : (uint64_t)delta) - unwinding->machine.word_size;
}

/* Whether the frame pointer and the stack pointer agree that the function has a frame, and where. */
static bool has_record(const struct unwinding *unwinding, int32_t delta)
{
	const uint64_t *const values = unwinding->registers.values;

	return delta &&
	       values[unwinding->machine.fp] == record_address(unwinding, values[unwinding->machine.sp], delta);
}

/* Returns the delta at an address of the current code, or -1. */
static int32_t delta_at(const struct walk *walk, uint64_t address)
{
	uint64_t in_file = address - walk->code.bias;

	if (address - walk->code.start >= walk->code.end - walk->code.start ||
	    !symtab_to_address(dso_symtab(walk->code.dso), &in_file))
		return -1;

	const struct rule rule = cfi_go_rule(walk->traits.cfi, in_file);
	return rule_is_go(&rule) ? rule.cfa_offset : -1;
}

/* Notes that the kernel has read a frame record that starts below the copy, and that it leads to `next`. */
static void pass_record(struct unwinding *unwinding, uint64_t record, uint64_t next)
{
	unwinding->chain_index =
		unwinding->chain_index && unwinding->chain_fp == record ? unwinding->chain_index + 1 : 0;
	unwinding->chain_fp = next;
}

/* The innermost record of arm64 is such a one. A caller on the same stack has its own just below its stack pointer. */
static void assume_fp(struct unwinding *unwinding, uint64_t record, uint64_t caller_sp)
{
	unwinding->assumed_fp = record_address(unwinding, caller_sp, 0);
	pass_record(unwinding, record, unwinding->assumed_fp);
	unwinding->registers.values[unwinding->machine.fp] = unwinding->assumed_fp;
}

/*
 * Changes no register if it fails. An interrupted function may be in its prologue, where the frame pointer is still the
 * caller's, or at a call of runtime.duffcopy, for which it makes a second record below the stack pointer.
 */
static bool step_by_delta(struct unwinding *unwinding, int32_t delta)
{
	const struct machine_info *const machine = &unwinding->machine;
	uint64_t *const values = unwinding->registers.values;
	const uint64_t sp = values[machine->sp], record = record_address(unwinding, sp, delta);
	const uint64_t caller_sp = sp + (uint64_t)delta + (is_arm64(unwinding) ? 0 : machine->word_size);
	const bool calls_duff =
		delta && sp - values[machine->fp] == (is_arm64(unwinding) ? ARM64_DUFF_BYTES : X86_64_DUFF_BYTES);
	const bool restores_fp = delta && (!unwinding->was_interrupted || has_record(unwinding, delta) || calls_duff);
	uint64_t pc = values[machine->link];

	if (is_arm64(unwinding) && !delta ? !unwinding->was_interrupted
	                                  : !stack_read(&unwinding->copy, record + machine->word_size, &pc))
		return false;
	if (calls_duff && values[machine->fp] < unwinding->copy.address)
		pass_record(unwinding, values[machine->fp], record);
	if (restores_fp && record < unwinding->copy.address)
		assume_fp(unwinding, record, caller_sp);
	else if (restores_fp && !stack_read(&unwinding->copy, record, &values[machine->fp]))
		return false;
	values[machine->sp] = caller_sp;
	unwinding->registers.pc = unwinding_strip(unwinding, pc);
	unwinding->callee_sp = sp;
	unwinding->was_interrupted = false;
	return true;
}

/* The caller of a function that a signal handler has injected is at the instruction that was interrupted. */
static bool step_to_interrupted(struct unwinding *unwinding)
{
	uint64_t *const values = unwinding->registers.values;

	unwinding->was_interrupted = true;
	if (!is_arm64(unwinding))
		return true;
	values[unwinding->machine.sp] += ARM64_INJECTED_BYTES;
	return stack_read(&unwinding->copy, values[unwinding->machine.sp] - ARM64_INJECTED_BYTES,
	                  &values[unwinding->machine.link]);
}

/* Steps out of a function that may have set the stack pointer, if the frame pointer shows that it has not. */
static bool step_if_unswitched(struct unwinding *unwinding, int32_t delta)
{
	struct unwinding attempt = *unwinding;

	if (unwinding->registers.values[unwinding->machine.fp] == unwinding->assumed_fp ||
	    !step_by_delta(&attempt, delta))
		return false;

	/* On arm64 the two agree in any frame, even in one that the function has just switched to. */
	if (is_arm64(unwinding) && !go_chain_is_caller(unwinding, attempt.registers.pc))
		return false;
	if (!has_record(unwinding, delta)) {
		const int32_t caller_delta = delta_at(attempt.walk, attempt.registers.pc - 1);

		if (!unwinding->was_interrupted || caller_delta < 0 || !has_record(&attempt, caller_delta))
			return false;
	}
	*unwinding = attempt;
	return true;
}

/* Steps out of such a function by its frame record, if that is in the copy after all, or in the goroutine's. */
static bool step_by_record(struct unwinding *unwinding, int32_t delta)
{
	const struct machine_info *const machine = &unwinding->machine;
	const uint64_t fp = unwinding->registers.values[machine->fp];
	struct unwinding attempt = *unwinding;
	const bool is_resumed = go_resume_at_fp(&attempt);

	attempt.was_interrupted = false;
	attempt.registers.values[machine->sp] = fp - record_address(unwinding, 0, delta);
	if (!delta || fp == unwinding->assumed_fp || (!is_resumed && fp < unwinding->registers.values[machine->sp]) ||
	    !step_by_delta(&attempt, delta) || !go_chain_is_caller(unwinding, attempt.registers.pc))
		return false;
	*unwinding = attempt;
	return true;
}

/* Adds the function that the call before this return address leads to, at its call of runtime.morestack. */
static enum stack_end add_growing_function(struct unwinding *unwinding, uint64_t return_address)
{
	struct walk *const walk = unwinding->walk;
	struct code_reader reader = unwinding_reader(unwinding);
	uint64_t start, offset = 0;

	if (return_site_callee(&reader, return_address - walk->code.bias, &start) &&
	    dso_function_offset(walk->code.dso, start) == start) {
		offset = frames_find_call(walk->frames, &reader, start, "runtime.morestack_noctxt");
		offset = offset ? offset : frames_find_call(walk->frames, &reader, start, "runtime.morestack");
	}
	unwinding->is_code_pending |= reader.is_pending;
	return offset ? walk_add_frame(walk, offset + walk->code.bias) : STACK_NOT_COPIED;
}

/*
 * Neither runtime.morestack nor the function that needs more stack has a frame record, so the chain lacks that function
 * and its caller. runtime.newstack starts by copying the caller's stack pointer and pc to its own frame, where they are
 * recognized by leading to the frame pointer. From Go 1.21 on, and on arm64, morestack clears that pointer.
 */
static enum stack_end follow_growing_stack(struct unwinding *unwinding)
{
	struct walk *const walk = unwinding->walk;
	const uint64_t *const values = unwinding->registers.values;
	const uint64_t top = values[unwinding->machine.sp], word = unwinding->machine.word_size;
	struct stack_copy copy = unwinding->copy;
	uint64_t sp, pc;

	if (walk->depth < unwinding->first_depth + 3 || top - unwinding->callee_sp > MAX_NEWSTACK_BYTES ||
	    !go_chain_has_fp(unwinding))
		return STACK_NOT_COPIED;
	for (uint64_t at = unwinding->callee_sp;
	     at < top && stack_read(&copy, at, &sp) && stack_read(&copy, at + word, &pc); at += word) {
		const int32_t delta = delta_at(walk, pc - 1);

		if (delta <= 0 || record_address(unwinding, sp, delta) != values[unwinding->machine.fp])
			continue;

		enum stack_end end = add_growing_function(unwinding, pc);
		if (end == STACK_COMPLETE)
			end = walk_add_frame(walk, pc - 1);
		return end == STACK_COMPLETE ? go_chain_follow(unwinding, RECORD_OWN) : end;
	}
	return STACK_NOT_COPIED;
}

/*
 * On the goroutine's stack, runtime.cgocallback seems to return to where Go has called C, or to runtime.goexit on a
 * thread that C has started. The C frames are on the thread's stack, and those that the chain does not prove are one
 * frame without a name.
 */
static bool step_out_of_callback(struct unwinding *unwinding, int32_t delta, enum stack_end *end)
{
	struct walk *const walk = unwinding->walk;
	struct unwinding resumed = *unwinding;
	const struct mapping code = walk->code;
	const bool is_linked = !unwinding->was_interrupted || has_record(unwinding, delta);

	*end = STACK_NOT_COPIED;
	if (!step_by_delta(&resumed, delta))
		return false;

	const enum go_role role = go_chain_role_at(walk, resumed.registers.pc);
	if (role == GO_ROLE_OUTERMOST) {
		*end = go_chain_follow(unwinding, is_linked ? RECORD_OWN : RECORD_UNKNOWN);
		return false;
	}
	if (role == GO_ROLE_SWITCHED || role == GO_ROLE_CALLS_C) {
		const int32_t switched_delta = delta_at(walk, resumed.registers.pc);

		if (switched_delta < 0 || !step_by_delta(&resumed, switched_delta))
			return false;
		if (!(is_linked && go_chain_follow_c(unwinding))) {
			if (walk->depth == MAX_STACK_DEPTH)
				return false;
			walk_append(walk, code.dso, UNKNOWN_CODE_OFFSET);
		}
		resumed.is_code_pending = unwinding->is_code_pending;
		resumed.chain_index = 0;
	}
	*unwinding = resumed;
	return true;
}

/* Steps to the function that has called for the switch, on the goroutine's stack. */
static bool step_to_goroutine(struct unwinding *unwinding, int32_t delta, enum go_role role)
{
	struct unwinding attempt = *unwinding;

	if (!go_resume_switch(&attempt, role) || !step_by_delta(&attempt, delta) ||
	    !go_chain_is_caller(unwinding, attempt.registers.pc))
		return false;
	*unwinding = attempt;
	return true;
}

static bool step_out_of_switch(struct unwinding *unwinding, int32_t delta, enum go_role role, enum stack_end *end)
{
	if (step_to_goroutine(unwinding, delta, role) || step_if_unswitched(unwinding, delta) ||
	    step_by_record(unwinding, delta))
		return true;
	if (role == GO_ROLE_LEAVES || role == GO_ROLE_MORESTACK)
		*end = role == GO_ROLE_LEAVES ? STACK_COMPLETE : STACK_NOT_COPIED;
	else
		*end = go_chain_follow(unwinding, delta ? RECORD_EITHER : RECORD_CALLERS);
	return false;
}

static bool step_out_of_function(struct unwinding *unwinding, int32_t delta, enum go_role role, enum stack_end *end)
{
	const bool has_own_record = has_record(unwinding, delta);

	if (!step_by_delta(unwinding, delta)) {
		const uint32_t depth = unwinding->walk->depth;

		*end = go_chain_follow(unwinding, has_own_record ? RECORD_OWN : RECORD_CALLERS);
		if (unwinding->walk->depth > depth)
			unwinding->copy.missed = 0;
		return false;
	}
	*end = STACK_NOT_COPIED;
	return role != GO_ROLE_INJECTED || step_to_interrupted(unwinding);
}

bool go_step(struct unwinding *unwinding, struct rule rule, enum stack_end *end)
{
	struct walk *const walk = unwinding->walk;
	const enum go_role role = frame_go_role(walk_last_frame(walk));

	walk->go_code = walk->code.start;
	unwinding->followed_fp = false;
	unwinding->last_rule_kind = (enum rule_kind)rule.kind;
	unwinding->copy.missed = 0;
	go_resume_interrupted(unwinding);
	if ((role == GO_ROLE_OUTERMOST || !unwinding->was_interrupted) &&
	    go_chain_ends_here(walk, unwinding->first_depth, end)) {
		if (*end == STACK_COMPLETE)
			return false;
		if (go_resume_morestack(unwinding))
			return true;
		*end = follow_growing_stack(unwinding);
		return false;
	}

	/* A step by frame pointer out of C code or the vdso has left the stack pointer of arm64 unknown. */
	if (!unwinding->knows_sp) {
		unwinding->knows_sp = true;
		if (step_by_record(unwinding, rule.cfa_offset))
			return true;
		*end = go_chain_follow(unwinding, RECORD_EITHER);
		return false;
	}
	if (role == GO_ROLE_CALLBACK)
		return step_out_of_callback(unwinding, rule.cfa_offset, end);
	if (role != GO_ROLE_INJECTED && (rule.kind == RULE_GO_SWITCH || go_role_switches(role)))
		return step_out_of_switch(unwinding, rule.cfa_offset, role, end);
	return step_out_of_function(unwinding, rule.cfa_offset, role, end);
}
