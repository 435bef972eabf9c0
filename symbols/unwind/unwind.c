#include "symbols/unwind/unwind.h"

#include "symbols/unwind/go_chain.h"
#include "symbols/unwind/go_step.h"

/* Where x0 is in a signal frame of arm64: after siginfo, the start of ucontext, and the fault address. */
#define ARM64_SIGNAL_REGISTERS (128 + 176 + 8)

/* Where r8 is in a signal frame of x86-64: after the start of ucontext. */
#define X86_64_SIGNAL_REGISTERS 40

#define MAX_VDSO_FRAME_BYTES KIB

/* An address this far above the stack pointer is taken for a wrong one, not for a part of the stack. */
#define MAX_STACK_BYTES (8 * MIB)

static const struct rule no_rule = { .kind = RULE_NONE };

static bool step_plainly(struct unwinding *unwinding, const struct rule *rule)
{
	const struct machine_info *const machine = &unwinding->machine;
	uint64_t *const values = unwinding->registers.values;
	uint64_t cfa = values[rule->cfa_register] + (uint64_t)(int64_t)rule->cfa_offset;

	for (size_t i = 0; !unwinding->knows_sp && rule->cfa_register == machine->sp; i++) {
		if (i == rule->save_count)
			return false;
		unwinding->knows_sp = rule->saves[i].number == machine->fp;
		cfa = values[machine->fp] - (uint64_t)((int64_t)rule->saves[i].slot * machine->word_size);
	}
	for (size_t i = 0; i < rule->save_count; i++) {
		const uint64_t address = cfa + (uint64_t)((int64_t)rule->saves[i].slot * machine->word_size);
		const uint16_t number = rule->saves[i].number;

		/* Below the stack pointer is what an epilogue has restored already. */
		if ((address >= unwinding->copy.address || number == machine->link) &&
		    !stack_read(&unwinding->copy, address, &values[number]))
			return false;
	}
	values[machine->sp] = cfa;
	unwinding->knows_sp = true;
	return true;
}

/*
 * Whether the link register points into the current function, which shows that the function has called another.
 * Otherwise it points to the caller.
 */
static bool has_own_link(const struct unwinding *unwinding)
{
	const struct mapping *const code = &unwinding->walk->code;
	const uint64_t link = unwinding->registers.values[unwinding->machine.link] & ARM64_ADDRESS_MASK;

	return unwinding->walk->traits.is_generated ||
	       (link - code->start < code->end - code->start &&
	        symtab_find(dso_symtab(code->dso), link - 1 - code->bias) ==
	                symtab_find(dso_symtab(code->dso), unwinding->registers.pc - code->bias));
}

static bool step_by_fp(struct unwinding *unwinding, bool is_innermost)
{
	const struct machine_info *const machine = &unwinding->machine;
	const bool is_arm64 = unwinding->registers.machine == MACHINE_ARM64;
	uint64_t *const values = unwinding->registers.values;
	const uint64_t fp = values[machine->fp];
	uint64_t link;

	/* The vdso has small frames, so a frame pointer that leads to another stack is its caller's. */
	if (is_arm64 && is_innermost && dso_kind(unwinding->walk->code.dso) == DSO_VDSO &&
	    fp - values[machine->sp] > MAX_VDSO_FRAME_BYTES && !has_own_link(unwinding)) {
		unwinding->knows_sp = false;
		return true;
	}
	if (fp < values[machine->sp] || !stack_read(&unwinding->copy, fp + machine->word_size, &link))
		return false;
	unwinding->knows_sp = !is_arm64;
	if (is_arm64 && is_innermost && (link ^ values[machine->link]) & ARM64_ADDRESS_MASK && !has_own_link(unwinding))
		return true;
	values[machine->link] = link;
	values[machine->sp] = fp + UINT64_C(2) * machine->word_size;
	return stack_read(&unwinding->copy, fp, &values[machine->fp]);
}

/* In arm64's trampoline, the frame record repeats the saved link register until sigreturn starts to restore them. */
static bool has_signal_record(struct unwinding *unwinding, uint64_t saved)
{
	const uint64_t fp = unwinding->registers.values[unwinding->machine.fp];
	uint64_t in_record, link;

	return stack_read(&unwinding->copy, fp + sizeof(uint64_t), &in_record) &&
	       stack_read(&unwinding->copy, saved + unwinding->machine.link * sizeof(uint64_t), &link) &&
	       in_record == link;
}

/*
 * Restores the registers that the kernel has saved in a signal frame, and the pc that follows them. On arm64 it links a
 * frame record of its own into the chain, but only the stack pointer tells where the registers are.
 */
static bool step_over_signal(struct unwinding *unwinding, bool is_innermost)
{
	static const uint8_t x86_64_numbers[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7 };
	struct registers *const registers = &unwinding->registers;
	const bool is_arm64 = registers->machine == MACHINE_ARM64;
	const size_t count = is_arm64 ? MAX_REGISTERS : ARRAY_SIZE(x86_64_numbers);
	const uint64_t saved = registers->values[unwinding->machine.sp] +
	                       (is_arm64 ? ARM64_SIGNAL_REGISTERS : X86_64_SIGNAL_REGISTERS);
	bool ok = unwinding->knows_sp && (!is_arm64 || !is_innermost || has_signal_record(unwinding, saved));

	for (size_t i = 0; ok && i < count; i++)
		ok = stack_read(&unwinding->copy, saved + i * sizeof(uint64_t),
		                &registers->values[is_arm64 ? i : x86_64_numbers[i]]);
	return unwinding->was_interrupted =
	               ok && stack_read(&unwinding->copy, saved + count * sizeof(uint64_t), &registers->pc);
}

static bool step_indirectly(struct unwinding *unwinding, const struct rule *rule)
{
	uint64_t *const values = unwinding->registers.values;
	struct rule plain = *rule;

	plain.cfa_register = unwinding->machine.sp;
	return stack_read(&unwinding->copy, values[rule->cfa_register] + (uint64_t)(int64_t)rule->pointer_offset,
	                  &values[plain.cfa_register]) &&
	       step_plainly(unwinding, &plain);
}

static bool step_generally(struct unwinding *unwinding)
{
	const struct frame *const frame = walk_last_frame(unwinding->walk);
	uint64_t address = frame->offset;

	return unwinding->knows_sp && symtab_to_address(dso_symtab(frame->dso), &address) &&
	       cfi_step(dso_cfi(frame->dso), address, &unwinding->registers, &unwinding->copy,
	                &unwinding->was_interrupted);
}

/*
 * Steps to the caller. Every step must lead up the stack, except the first out of an interrupted function. libffi runs
 * in a frame that its caller has allocated, so there only the frame pointer goes up.
 */
static bool step(struct unwinding *unwinding, const struct rule *rule)
{
	struct registers *const registers = &unwinding->registers;
	const uint64_t sp = registers->values[unwinding->machine.sp];
	const uint64_t fp = registers->values[unwinding->machine.fp];
	const bool is_innermost = unwinding->was_interrupted;

	unwinding->copy.missed = 0;
	unwinding->was_interrupted = false;
	unwinding->last_rule_kind = (enum rule_kind)rule->kind;
	unwinding->followed_fp = rule->kind == RULE_NONE;
	if (rule->kind == RULE_SIGRETURN)
		return step_over_signal(unwinding, is_innermost);
	if (!(rule->kind == RULE_PLAIN || rule->kind == RULE_DERIVED ? step_plainly(unwinding, rule)
	      : rule->kind == RULE_GENERAL                           ? step_generally(unwinding)
	      : rule->kind == RULE_INDIRECT                          ? step_indirectly(unwinding, rule)
	                                                             : step_by_fp(unwinding, is_innermost)))
		return false;
	registers->pc = unwinding_strip(unwinding, registers->values[unwinding->machine.link]);

	const bool may_stay =
		is_innermost || (rule->kind == RULE_PLAIN && registers->values[unwinding->machine.fp] > fp);
	return unwinding->was_interrupted || registers->values[unwinding->machine.sp] + may_stay > sp;
}

/*
 * A signal trampoline or a fiber's end is returned to without a call, so its frame is at the return address itself and
 * not the byte before.
 */
static void correct_trampoline(struct walk *walk)
{
	const struct frame frame = *walk_last_frame(walk);

	walk->numbers[walk->depth - 1] = frames_intern(walk->frames, frame.dso, frame.offset + 1);
}

static enum stack_end explain_failure(const struct unwinding *unwinding, bool is_cut)
{
	const struct stack_copy *const copy = &unwinding->copy;

	if (unwinding->is_in_goroutine)
		is_cut = unwinding->walk->goroutine.is_cut;
	if (copy->missed && copy->missed - copy->address < MAX_STACK_BYTES)
		return is_cut ? STACK_TOO_DEEP : STACK_NOT_COPIED;
	return unwinding->registers.values[unwinding->machine.sp] - copy->address < copy->size ? STACK_NO_RULES
	                                                                                       : STACK_NOT_COPIED;
}

/* Returns STACK_COMPLETE if the pc is an address that a function can return to, and else why the stack ends. */
static enum stack_end check_return(struct unwinding *unwinding)
{
	struct walk *const walk = unwinding->walk;
	const struct walk before = *walk;
	enum stack_end end = walk_add_frame(walk, unwinding->registers.pc - 1);

	if (end != STACK_COMPLETE) {
		*walk = before;
		return end == STACK_UNMAPPED ? STACK_NO_RULES : end;
	}

	/* Generated code cannot be read, and Go starts a goroutine without a call. */
	struct code_reader reader = unwinding_reader(unwinding);
	const bool is_exempt = walk->traits.is_generated || dso_kind(walk->code.dso) == DSO_VDSO ||
	                       (walk->traits.cfi && cfi_has_frame_pointers(walk->traits.cfi) &&
	                        !unwinding->registers.values[unwinding->machine.fp]);
	const enum return_site site = is_exempt ? SITE_AFTER_CALL : frames_return_site(walk_last_frame(walk), &reader);

	*walk = before;
	unwinding->is_code_pending |= reader.is_pending;
	return site == SITE_UNREADABLE || site == SITE_NO_CALL ? STACK_NO_RULES : STACK_COMPLETE;
}

/* Generated code, Go and arm64's ABI keep frame pointers. Anywhere else, following one may skip a caller. */
static bool needs_check(const struct unwinding *unwinding, const struct rule *rule)
{
	const struct code_traits *const traits = &unwinding->walk->traits;

	if (rule->kind != RULE_NONE)
		return rule->kind == RULE_DERIVED || rule->kind == RULE_INDIRECT;
	return !traits->is_generated && unwinding->registers.machine != MACHINE_ARM64 &&
	       (unwinding->was_interrupted || !cfi_has_frame_pointers(traits->cfi));
}

/*
 * Steps by a rule that may be wrong, and failing that by the frame pointer. If the stack ends here, it returns false
 * and sets `end`.
 */
static bool step_with_check(struct unwinding *unwinding, const struct rule *rule, bool is_cut, enum stack_end *end)
{
	struct unwinding attempt = *unwinding;
	const bool has_stepped = step(&attempt, rule);

	*end = has_stepped ? check_return(&attempt) : explain_failure(&attempt, is_cut);
	if (*end == STACK_COMPLETE) {
		attempt.is_uncertain |= rule->kind == RULE_NONE;
		attempt.followed_fp |= cfi_has_frame_pointers(unwinding->walk->traits.cfi);
		*unwinding = attempt;
		return true;
	}
	if (rule->may_be_outermost && *end != STACK_DROPPED && *end != STACK_TOO_DEEP)
		*end = STACK_COMPLETE;
	return *end == STACK_NO_RULES && rule->kind != RULE_NONE && step_with_check(unwinding, &no_rule, is_cut, end);
}

/* Call frame information has given the return address, and yet no call put it there: makecontext or the like did. */
static bool is_end_of_fiber(const struct unwinding *unwinding, struct frame *frame, struct code_reader *reader)
{
	return frame->may_be_entry && !unwinding->was_interrupted &&
	       (unwinding->last_rule_kind == RULE_PLAIN || unwinding->last_rule_kind == RULE_GENERAL) &&
	       frames_return_site(frame, reader) == SITE_NO_CALL;
}

/* On arm64, the start-up code of old glibc has no call frame information, and its frame pointer is not null. */
static bool is_program_start(const struct frame *frame)
{
	const struct sym_location sym = dso_resolve(frame->dso, frame->offset);

	return sym_is_named(&sym) && strcmp(symtab_name(dso_symtab(frame->dso), sym.symbol), "_start") == 0;
}

static bool step_runtime(struct unwinding *unwinding, enum stack_end *end)
{
	const struct walk *const walk = unwinding->walk;

	if (!walk->step_runtime(walk->context, &unwinding->registers, unwinding->was_interrupted, &unwinding->copy,
	                        end))
		return false;
	unwinding->was_interrupted = unwinding->followed_fp = false;
	unwinding->knows_sp = true;
	unwinding->last_rule_kind = RULE_NONE;
	return true;
}

static enum stack_end walk_frames(struct unwinding *unwinding, bool is_cut)
{
	struct walk *const walk = unwinding->walk;

	for (const uint32_t first = walk->depth;;) {
		enum stack_end end;

		if (walk->step_runtime && step_runtime(unwinding, &end)) {
			if (!unwinding->registers.pc)
				return end;
			continue;
		}
		end = walk_add_frame(walk, unwinding->registers.pc - !unwinding->was_interrupted);
		if (end != STACK_COMPLETE)
			return end == STACK_UNMAPPED && unwinding->followed_fp ? STACK_NO_RULES : end;
		if (walk->stack_pointers)
			walk->stack_pointers[walk->depth - 1] = unwinding->registers.values[unwinding->machine.sp];
		if (walk->stops_at_program && !walk->traits.is_c_runtime)
			return STACK_ABSENT;
		if (!walk->traits.cfi && !walk->traits.is_generated)
			return STACK_NO_RULES;

		struct code_reader reader = unwinding_reader(unwinding);
		struct frame *const frame = walk_last_frame(walk);
		const struct rule *rule = frames_rule(walk->frames, frame, &reader, !unwinding->was_interrupted);

		if (rule && is_end_of_fiber(unwinding, frame, &reader)) {
			correct_trampoline(walk);
			return STACK_COMPLETE;
		}
		unwinding->is_code_pending |= reader.is_pending;
		rule = rule ? rule : &no_rule;

		/* A null frame pointer ends a chain of them. Anywhere else it is just a register that is 0. */
		if (rule->kind == RULE_OUTERMOST ||
		    (rule->kind == RULE_NONE && !walk->traits.is_generated && is_program_start(frame)) ||
		    (rule->kind == RULE_NONE && unwinding->followed_fp &&
		     !unwinding->registers.values[unwinding->machine.fp] && !walk->traits.is_generated))
			return STACK_COMPLETE;
		if (rule_is_go(rule)) {
			if (!go_step(unwinding, *rule, &end))
				return end == STACK_NOT_COPIED && unwinding->copy.missed
				               ? explain_failure(unwinding, is_cut)
				               : end;
			continue;
		}
		if (needs_check(unwinding, rule)) {
			if (!step_with_check(unwinding, rule, is_cut, &end))
				return end;
		} else if (walk->go_code && unwinding_is_outside_copy(unwinding)) {
			return go_chain_follow(unwinding, go_chain_record_of_c(unwinding, rule));
		} else if (!step(unwinding, rule)) {
			return explain_failure(unwinding, is_cut);
		}
		if (unwinding->was_interrupted && walk->depth > first + 1)
			correct_trampoline(walk);
		if (!unwinding->registers.pc)
			return walk->depth > first + 1 && !unwinding->followed_fp ? STACK_COMPLETE : STACK_NO_RULES;
	}
}

/* No thread starts in the vdso, whatever the description of its signal trampoline comes to. */
enum stack_end unwind_copy(struct walk *walk, const struct registers *registers, const uint8_t *bytes, size_t size,
                           bool is_cut)
{
	const struct machine_info machine = machine_info(registers->machine);
	struct unwinding unwinding = {
		.walk = walk,
		.machine = machine,
		.registers = *registers,
		.copy = { bytes, registers->values[machine.sp], size, machine.word_size, 0 },
		.was_interrupted = true,
		.knows_sp = true,
		.first_depth = walk->depth,
		.chain_index = 1,
		.has_skid = walk->chain.count && walk->chain.addresses[0] != registers->pc,
		.chain_fp = registers->values[machine.fp],
	};

	if (!machine.word_size)
		return registers->machine == MACHINE_NONE ? STACK_COMPLETE : STACK_NO_RULES;

	const enum stack_end end = walk_frames(&unwinding, is_cut);
	if (unwinding.is_code_pending)
		return STACK_DROPPED;
	return end == STACK_COMPLETE &&
	                       (unwinding.is_uncertain || (walk->code.dso && dso_kind(walk->code.dso) == DSO_VDSO))
	               ? STACK_NO_RULES
	               : end;
}

/* The C library has no frame pointers in most distributions, so a chain that reaches its start-up code is whole. */
static bool is_outermost(const struct frame *frame)
{
	static const char *const names[] = { "_start",       "__libc_start_call_main", "__libc_start_main",
		                             "start_thread", "thread_start",           "clone",
		                             "clone3",       "runtime.goexit.abi0" };
	const struct sym_location sym = dso_resolve(frame->dso, frame->offset);

	for (size_t i = 0; sym_is_named(&sym) && i < ARRAY_SIZE(names); i++)
		if (strcmp(symtab_name(dso_symtab(frame->dso), sym.symbol), names[i]) == 0)
			return true;
	return !sym_is_named(&sym) && dso_is_c_runtime(frame->dso);
}

enum stack_end unwind_chain(struct walk *walk, const uint64_t *addresses, size_t count, bool is_cut)
{
	const uint32_t first = walk->depth;
	enum stack_end end = STACK_COMPLETE;

	for (size_t i = 0; i < count && end == STACK_COMPLETE; i++) {
		end = walk_add_frame(walk, addresses[i] - (i > 0));
		if (end == STACK_COMPLETE && i > 0 && walk_last_frame(walk)->go_role != GO_ROLE_NONE &&
		    go_chain_ends_here(walk, first, &end))
			return end;
	}
	if (end != STACK_COMPLETE && (end != STACK_UNMAPPED || walk->depth == first))
		return end;
	if (!count || (walk->depth > first + 1 && is_outermost(walk_last_frame(walk))))
		return STACK_COMPLETE;
	return is_cut && end == STACK_COMPLETE ? STACK_TOO_DEEP : STACK_NO_RULES;
}
