#include "symbols/unwind/go_chain.h"

enum {
	SCHEDULER_DISTANCE = 3 /* in frames, from runtime.morestack */
};

/*
 * Follows the kernel's way through the copy. Returns the index that the current frame pointer gave it, or 0. After
 * skid, at least one return address must show that both have started from the same frame.
 */
static uint32_t find_index(const struct unwinding *unwinding)
{
	const struct fp_chain *const chain = &unwinding->walk->chain;
	const uint64_t wanted = unwinding->registers.values[unwinding->machine.fp];
	struct stack_copy copy = unwinding->copy;
	uint64_t fp = unwinding->chain_fp, link;

	if (!unwinding->chain_index || !wanted || unwinding->machine.word_size != sizeof(uint64_t))
		return 0;
	for (uint32_t index = unwinding->chain_index; index < chain->count; index++) {
		if (fp == wanted)
			return index == 1 && unwinding->has_skid ? 0 : index;
		if (!stack_read(&copy, fp + sizeof(uint64_t), &link) ||
		    unwinding_strip(unwinding, link) != chain->addresses[index] || !stack_read(&copy, fp, &fp))
			break;
	}
	return 0;
}

bool go_chain_has_fp(const struct unwinding *unwinding)
{
	return find_index(unwinding);
}

void go_chain_advance(struct unwinding *unwinding)
{
	unwinding->chain_index = find_index(unwinding);
	unwinding->chain_fp = unwinding->registers.values[unwinding->machine.fp];
}

enum record_owner go_chain_record_of_c(const struct unwinding *unwinding, const struct rule *rule)
{
	const struct machine_info *const machine = &unwinding->machine;

	if (rule->kind == RULE_PLAIN && rule->cfa_register == machine->fp &&
	    unwinding->registers.machine == MACHINE_X86_64)
		return rule->cfa_offset == 2 * machine->word_size ? RECORD_OWN : RECORD_UNKNOWN;

	/* On arm64, a function that has saved the frame pointer has set it by the time that it calls another. */
	for (size_t i = 0; rule->kind == RULE_PLAIN && i < rule->save_count; i++)
		if (rule->saves[i].number == machine->fp && unwinding->registers.machine == MACHINE_ARM64 &&
		    !unwinding->was_interrupted)
			return RECORD_OWN;
	return RECORD_UNKNOWN;
}

enum go_role go_chain_role_at(const struct walk *walk, uint64_t address)
{
	const struct mapping *const code = &walk->code;

	if (address - code->start >= code->end - code->start)
		return GO_ROLE_NONE;
	return frame_go_role(&(struct frame){ .dso = code->dso, .offset = address - code->bias });
}

/* As go_chain_callee, and sets `start` to the offset of that function. */
static const char *find_callee(struct unwinding *unwinding, uint64_t return_address, uint64_t *start)
{
	const struct mapping *const code = &unwinding->walk->code;
	struct code_reader reader = unwinding_reader(unwinding);
	const bool is_direct = return_address - code->start < code->end - code->start &&
	                       return_site_callee(&reader, return_address - code->bias, start);

	unwinding->is_code_pending |= reader.is_pending;
	if (!is_direct || dso_function_offset(code->dso, *start) != *start)
		return NULL;
	return frame_symbol_name(&(struct frame){ .dso = code->dso, .offset = *start });
}

const char *go_chain_callee(struct unwinding *unwinding, uint64_t return_address)
{
	uint64_t start;

	return find_callee(unwinding, return_address, &start);
}

/* Names are compared, as the wrapper that jumps from one of Go's calling conventions to the other has the same. */
bool go_chain_is_caller(struct unwinding *unwinding, uint64_t return_address)
{
	const char *const name = frame_symbol_name(walk_last_frame(unwinding->walk));
	const char *const callee = go_chain_callee(unwinding, return_address);

	return name && callee && strcmp(name, callee) == 0;
}

/*
 * Up to Go 1.20, runtime.systemstack has no frame record, and no call leads to the first function of a goroutine. What
 * it runs is a closure that is written in its caller and named after it, as in runtime.gcBgMarkWorker.func2. Finds the
 * offset of that function.
 */
static bool find_enclosing_function(const struct unwinding *unwinding, uint64_t return_address, uint64_t *start)
{
	const struct walk *const walk = unwinding->walk;

	if (walk->depth < unwinding->first_depth + 2 || go_chain_role_at(walk, return_address) != GO_ROLE_OUTERMOST ||
	    frame_go_role(walk_last_frame(walk)) != GO_ROLE_SYSTEMSTACK)
		return false;

	const char *const closure = frame_symbol_name(&walk->frames->all.items[walk->numbers[walk->depth - 2]]);
	const char *const suffix = closure ? strstr(closure, ".func") : NULL;
	if (!suffix)
		return false;

	AUTO_FREE char *name = easprintf("%.*s", (int)(suffix - closure), closure);
	*start = frames_find_function(walk->frames, walk->code.dso, name);
	return *start;
}

/*
 * Adds the caller of a function that has no frame record. The return address is that of the caller, so the call before
 * it tells who that is. It is believed only if that function in turn calls the last frame's.
 */
static enum stack_end add_skipped_caller(struct unwinding *unwinding, uint64_t return_address)
{
	struct walk *const walk = unwinding->walk;
	const char *const name = frame_symbol_name(walk_last_frame(walk));
	struct code_reader reader = unwinding_reader(unwinding);
	uint64_t start;

	if (!name || !(find_callee(unwinding, return_address, &start) ||
	               find_enclosing_function(unwinding, return_address, &start)))
		return STACK_NOT_COPIED;

	const uint64_t offset = frames_find_call(walk->frames, &reader, start, name);
	unwinding->is_code_pending |= reader.is_pending;
	return offset ? walk_add_frame(walk, offset + walk->code.bias) : STACK_NOT_COPIED;
}

bool go_chain_ends_here(const struct walk *walk, uint32_t first, enum stack_end *end)
{
	const enum go_role role = frame_go_role(walk_last_frame(walk));

	if (role != GO_ROLE_OUTERMOST && role != GO_ROLE_LEAVES && role != GO_ROLE_MORESTACK)
		return false;

	/* The scheduler works for no goroutine, whichever way it was entered. */
	*end = role == GO_ROLE_MORESTACK ? STACK_NOT_COPIED : STACK_COMPLETE;
	for (uint32_t i = 1; *end != STACK_COMPLETE && i <= SCHEDULER_DISTANCE && first + i < walk->depth; i++)
		if (frame_go_role(&walk->frames->all.items[walk->numbers[walk->depth - 1 - i]]) == GO_ROLE_SCHEDULES)
			*end = STACK_COMPLETE;
	return true;
}

/* `was_interrupted` says that the last frame may be at any instruction, and not just at a call. */
static enum record_owner record_of_last_frame(struct unwinding *unwinding)
{
	struct walk *const walk = unwinding->walk;
	struct frame *const frame = walk_last_frame(walk);
	struct code_reader reader = unwinding_reader(unwinding);
	const struct rule *const rule =
		walk->traits.cfi ? frames_rule(walk->frames, frame, &reader, !unwinding->was_interrupted) : NULL;

	unwinding->is_code_pending |= reader.is_pending;
	if (!rule || !rule_is_go(rule))
		return rule ? go_chain_record_of_c(unwinding, rule) : RECORD_UNKNOWN;
	if (!rule->cfa_offset)
		return RECORD_CALLERS;

	const enum go_role role = frame_go_role(frame);
	if (role == GO_ROLE_CALLBACK || role == GO_ROLE_INJECTED)
		return unwinding->was_interrupted ? RECORD_UNKNOWN : RECORD_OWN;
	return unwinding->was_interrupted || rule->kind == RULE_GO_SWITCH || go_role_switches(role) ? RECORD_EITHER
	                                                                                            : RECORD_OWN;
}

/*
 * A callback may move the goroutine's stack. That leaves the C code with a frame pointer into the old one, where
 * another goroutine may have called C since. Nothing in a sample tells whether that has happened.
 */
static bool may_have_stale_fp(const struct walk *walk)
{
	return frame_go_role(walk_last_frame(walk)) == GO_ROLE_CALLS_C && walk->traits.cfi &&
	       cfi_has_go_callbacks(walk->traits.cfi);
}

/* Returns STACK_COMPLETE if it has added the caller, and with it any function that the chain has skipped. */
static enum stack_end add_caller(struct unwinding *unwinding, enum record_owner owner, uint64_t return_address)
{
	struct walk *const walk = unwinding->walk;

	if (owner == RECORD_UNKNOWN || may_have_stale_fp(walk))
		return STACK_NOT_COPIED;
	unwinding->was_interrupted = frame_go_role(walk_last_frame(walk)) == GO_ROLE_INJECTED;
	if (owner == RECORD_CALLERS || (owner == RECORD_EITHER && !go_chain_is_caller(unwinding, return_address))) {
		const enum stack_end end = add_skipped_caller(unwinding, return_address);

		if (end != STACK_COMPLETE)
			return end;
		unwinding->was_interrupted = false;
	}

	const enum stack_end end = walk_add_frame(walk, return_address - !unwinding->was_interrupted);
	return end == STACK_UNMAPPED ? STACK_NOT_COPIED : end;
}

/* Returns STACK_COMPLETE at the outermost frame, and at a frame that has the role `last`. */
static enum stack_end follow(struct unwinding *unwinding, enum record_owner owner, enum go_role last)
{
	struct walk *const walk = unwinding->walk;
	const uint32_t first = find_index(unwinding);

	for (uint32_t index = first; first && index < walk->chain.count; index++) {
		enum stack_end end = add_caller(unwinding, owner, walk->chain.addresses[index]);

		if (end != STACK_COMPLETE || frame_go_role(walk_last_frame(walk)) == last ||
		    go_chain_ends_here(walk, unwinding->first_depth, &end))
			return end;

		/* On arm64, Go used to move a stack and leave its saved frame pointers pointing into the old one. */
		if (unwinding->registers.machine == MACHINE_ARM64 && last != GO_ROLE_CALLS_C && walk->traits.cfi &&
		    cfi_is_go_before_1_21(walk->traits.cfi))
			return STACK_NOT_COPIED;
		owner = record_of_last_frame(unwinding);
	}
	return first && walk->chain.is_cut ? STACK_TOO_DEEP : STACK_NOT_COPIED;
}

enum stack_end go_chain_follow(struct unwinding *unwinding, enum record_owner owner)
{
	return follow(unwinding, owner, GO_ROLE_OUTERMOST);
}

bool go_chain_follow_c(struct unwinding *unwinding)
{
	const enum stack_end end = follow(unwinding, RECORD_OWN, GO_ROLE_CALLS_C);

	unwinding->is_code_pending |= end == STACK_DROPPED;
	return end == STACK_COMPLETE && frame_go_role(walk_last_frame(unwinding->walk)) == GO_ROLE_CALLS_C;
}
