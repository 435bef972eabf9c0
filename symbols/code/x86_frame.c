/*
 * There are two ways to find a frame. From the function's entry to the location, pushes and subtractions build it. From
 * the location to any return, they are undone. The first way needs a symbol, and the second a function that returns.
 */
#include "symbols/code/x86_frame.h"

#include "config.h"
#include "src/base/map.h"
#include "symbols/code/x86_effects.h"

void x86_functions_clear(struct x86_functions *cache)
{
	for (size_t i = 0; i < CACHED_FUNCTIONS; i++)
		vector_deinit(&cache->items[i].ranges);
	*cache = (struct x86_functions){ 0 };
}

#ifdef HAVE_ZYDIS
enum {
	MAX_FROM_ENTRY = 32768, /* instructions of one search */
	MAX_TO_RETURN = 8192,
	MAX_ENTRY_DISTANCE = 512,
	STACK_ALIGNMENT = 16
};

struct block {
	uint64_t offset;
	struct x86_state state;
};

struct search {
	struct code_reader *reader;
	const struct x86_location *location;
	struct map blocks;
	VECTOR(uint64_t) pending;

	/*
	 * A call may not return, and the code after it then belongs to another path. So these blocks are visited last.
	 */
	VECTOR(struct block) after_calls;
	uint32_t instructions_left;
};

static void search_init(struct search *search, struct code_reader *reader, const struct x86_location *location,
                        uint64_t origin, uint32_t max_instructions)
{
	*search = (struct search){ .reader = reader, .location = location, .instructions_left = max_instructions };
	map_init(&search->blocks, sizeof(uint64_t), sizeof(struct block));
	vector_push(&search->after_calls, (struct block){ origin, x86_origin() });
}

static void search_deinit(struct search *search)
{
	map_deinit(&search->blocks);
	vector_deinit(&search->pending);
	vector_deinit(&search->after_calls);
}

static void reach(struct search *search, uint64_t offset, const struct x86_state *state)
{
	bool added;
	struct block *const block = map_insert(&search->blocks, &offset, &added);

	if (added)
		block->state = *state;
	if (added || x86_merge(&block->state, state))
		vector_push(&search->pending, offset);
}

static bool next_block(struct search *search, struct block *block)
{
	while (!search->pending.count && search->after_calls.count) {
		const struct block *const later = &search->after_calls.items[--search->after_calls.count];

		if (!map_find(&search->blocks, &later->offset))
			reach(search, later->offset, &later->state);
	}
	if (!search->pending.count || !search->instructions_left)
		return false;
	*block = *(const struct block *)map_find(&search->blocks, &search->pending.items[--search->pending.count]);
	return true;
}

/* Executes one instruction of the block. Returns false once the block has ended and its successors are queued. */
static bool advance(struct search *search, struct block *block, struct x86_step *step)
{
	*step = x86_execute(search->reader, block->offset, &block->state);

	const bool goes_on = step->next != search->location->end;
	if (step->flow == X86_BRANCH || step->flow == X86_JUMP)
		reach(search, step->target, &block->state);
	if (step->flow == X86_BRANCH && goes_on)
		reach(search, step->next, &block->state);
	block->offset = step->next;
	if (step->flow == X86_CALL && goes_on)
		vector_push(&search->after_calls, *block);
	return --search->instructions_left && step->flow == X86_NEXT && goes_on;
}

static uint8_t dwarf_number(enum machine machine, uint32_t number)
{
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return machine == MACHINE_X86_64 && number < ARRAY_SIZE(first_eight) ? first_eight[number] : (uint8_t)number;
}

/* `offset` is relative to the CFA. */
static void add_save(struct rule *rule, enum machine machine, uint8_t number, int64_t offset)
{
	const int64_t word_size = machine == MACHINE_X86_64 ? 8 : 4;

	if (offset < 0 && offset / word_size >= INT16_MIN && offset % word_size == 0) {
		rule->saves[rule->save_count].number = number;
		rule->saves[rule->save_count++].slot = (int16_t)(offset / word_size);
	}
}

static struct rule make_rule(enum machine machine, uint32_t base, int32_t offset)
{
	const struct machine_info info = machine_info(machine);
	struct rule rule = { .kind = RULE_DERIVED, .cfa_register = dwarf_number(machine, base), .cfa_offset = offset };

	add_save(&rule, machine, info.link, -info.word_size);
	return rule;
}

static bool is_on_stack(struct x86_value value)
{
	return value.base == X86_SP && !value.is_loaded;
}

/*
 * Makes a rule from a state whose origin is the entry. A frame pointer is preferred, as alloca may have moved the stack
 * pointer.
 */
static struct rule rule_from_entry(enum machine machine, const struct x86_state *state)
{
	const int32_t word_size = machine_info(machine).word_size;
	const struct x86_value *const registers = state->registers;
	uint32_t base =
		is_on_stack(registers[X86_FP]) && registers[X86_FP].offset == state->saved_at[X86_FP] ? X86_FP : X86_SP;

	for (uint32_t number = 0; number < X86_REGISTERS && !is_on_stack(registers[base]); number++)
		base = x86_is_preserved(machine, number) ? number : base;
	if (!is_on_stack(registers[base]) || registers[base].offset > 0)
		return (struct rule){ .kind = RULE_NONE };

	struct rule rule = make_rule(machine, base, word_size - registers[base].offset);
	for (uint32_t number = 0; number < X86_REGISTERS; number++)
		if (state->saved_at[number] && x86_is_preserved(machine, number))
			add_save(&rule, machine, dwarf_number(machine, number), state->saved_at[number] - word_size);
	return rule;
}

struct instruction_state {
	uint64_t offset;
	struct x86_state state; /* before the instruction */
	struct x86_step step;
};

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(((const struct x86_range *)left)->from, ((const struct x86_range *)right)->from);
}

static void add_ranges(struct x86_function *function, enum machine machine, const struct map *instructions)
{
	size_t kept = 0;

	map_for_each(const struct instruction_state, each, instructions)
		vector_push(&function->ranges,
		            (struct x86_range){ each->offset, each->step.next,
		                                each->step.flow == X86_CALL && each->state.has_cleared_fp
		                                        ? (struct rule){ .kind = RULE_OUTERMOST }
		                                        : rule_from_entry(machine, &each->state) });
	vector_sort(&function->ranges, compare_offsets);
	vector_for_each(range, &function->ranges) {
		struct x86_range *const last = kept ? &function->ranges.items[kept - 1] : NULL;

		if (last && last->to == range->from && memcmp(&last->rule, &range->rule, sizeof(last->rule)) == 0)
			last->to = range->to;
		else
			function->ranges.items[kept++] = *range;
	}
	function->ranges.count = kept;
	vector_shrink(&function->ranges);
}

/*
 * Returns the number of instructions that it has decoded. A search that hits its limit gives no rules, as a path that
 * it has not seen may have another frame.
 */
static size_t search_from_entry(struct code_reader *reader, const struct x86_location *location,
                                struct x86_function *function)
{
	struct map instructions;
	struct search search;
	bool added;

	*function = (struct x86_function){ .code = reader->code, .start = location->start };
	map_init(&instructions, sizeof(uint64_t), sizeof(struct instruction_state));
	search_init(&search, reader, location, location->start, MAX_FROM_ENTRY);
	for (struct block block; next_block(&search, &block);) {
		for (bool goes_on = block.offset - location->start < location->end - location->start; goes_on;) {
			struct instruction_state *const instruction = map_insert(&instructions, &block.offset, &added);

			if (added)
				instruction->state = block.state;
			else
				x86_merge(&instruction->state, &block.state);
			goes_on = advance(&search, &block, &instruction->step);
		}
	}
	if (search.instructions_left)
		add_ranges(function, reader->machine, &instructions);
	search_deinit(&search);
	map_deinit(&instructions);
	return MAX_FROM_ENTRY - search.instructions_left;
}

static struct rule rule_in(const struct x86_function *function, uint64_t offset)
{
	vector_for_each(range, &function->ranges)
		if (offset >= range->from && offset < range->to)
			return range->rule;
	return (struct rule){ .kind = RULE_NONE };
}

static struct rule cached_rule_from_entry(struct x86_functions *cache, struct code_reader *reader,
                                          const struct x86_location *location)
{
	for (const struct x86_function *function = cache->items; function < cache->items + CACHED_FUNCTIONS; function++)
		if (function->start == location->start && function->code == reader->code)
			return rule_in(function, location->offset);

	struct x86_function *const oldest = &cache->items[cache->searches++ % CACHED_FUNCTIONS];
	vector_deinit(&oldest->ranges);
	search_from_entry(reader, location, oldest);
	oldest->code = reader->is_pending ? NULL : oldest->code;
	return rule_in(oldest, location->offset);
}

/*
 * Makes a rule from the state at a return, whose origin is the location. A register that is restored from below the
 * stack pointer has yet to be pushed.
 */
static struct rule rule_from_return(enum machine machine, const struct x86_state *state)
{
	const struct x86_value sp = state->registers[X86_SP];
	const bool is_indirect = sp.base == X86_STORED_SP;
	const uint32_t base = is_indirect ? state->stored_sp.base : sp.base;
	const int32_t end = sp.offset + machine_info(machine).word_size;

	if ((base != X86_SP && !x86_is_preserved(machine, base)) || (sp.base == X86_SP && sp.offset < 0))
		return (struct rule){ .kind = RULE_NONE };

	struct rule rule = make_rule(machine, base, end);
	rule.kind = is_indirect ? RULE_INDIRECT : RULE_DERIVED;
	rule.pointer_offset = is_indirect ? state->stored_sp.offset : 0;
	for (uint32_t number = 0; number < X86_REGISTERS; number++) {
		const struct x86_value value = state->registers[number];

		if (x86_is_preserved(machine, number) && value.is_loaded && value.base == sp.base &&
		    (sp.base != X86_SP || value.offset >= 0))
			add_save(&rule, machine, dwarf_number(machine, number), (int64_t)value.offset - end);
	}
	return rule;
}

static bool is_frameless(enum machine machine, const struct rule *rule)
{
	const struct machine_info info = machine_info(machine);

	return rule->kind == RULE_DERIVED && rule->cfa_register == info.sp && rule->cfa_offset == info.word_size;
}

/*
 * Without the function's bounds, a call that does not return leads into the next function, which returns as if there
 * were no frame. Code that can only halt is the outermost function of its thread.
 */
static struct rule search_for_return(struct code_reader *reader, const struct x86_location *location)
{
	struct rule rule = { .kind = RULE_NONE };
	bool has_called = location->is_caller, halts = false, only_halts = location->is_caller;
	struct x86_step step;
	struct search search;

	if (location->offset + location->is_caller == location->end)
		return rule;
	search_init(&search, reader, location, location->offset + location->is_caller, MAX_TO_RETURN);
	for (struct block block; rule.kind == RULE_NONE && next_block(&search, &block);) {
		while (advance(&search, &block, &step))
			continue;
		if (step.flow == X86_RETURN)
			rule = rule_from_return(reader->machine, &block.state);
		if (has_called && !location->end && is_frameless(reader->machine, &rule))
			rule = (struct rule){ .kind = RULE_NONE };
		has_called |= step.flow == X86_CALL;
		halts |= step.flow == X86_HALT;
		only_halts &= step.flow == X86_HALT || step.flow == X86_CALL;
	}
	search_deinit(&search);
	return halts && only_halts ? (struct rule){ .kind = RULE_OUTERMOST } : rule;
}

/* Whether a function may end just before `end`: in a return, a jump, a call, a trap or padding. */
static bool may_end_function(const uint8_t *end)
{
	return memchr("\xc3\xcc\x90\xf4\x0b", end[-1], sizeof("\xc3\xcc\x90\xf4\x0b")) || end[-2] == 0xeb ||
	       end[-2] == 0xff || end[-5] == 0xe8 || end[-5] == 0xe9;
}

/*
 * Guesses the entry of a caller that has no symbol and never returns, such as those that start musl's threads. The
 * entry is the nearest offset from which the stack is aligned at the call, as the ABI asks. From the middle of a
 * function it is not aligned.
 */
static struct rule search_for_entry(struct code_reader *reader, const struct x86_location *location)
{
	struct x86_location candidate = { location->offset, true, location->offset, location->offset + 1, true };
	uint8_t before[CODE_WINDOW];
	size_t decoded = 0;

	while (decoded < MAX_FROM_ENTRY && candidate.start-- > CODE_WINDOW &&
	       location->offset - candidate.start < MAX_ENTRY_DISTANCE &&
	       code_read(reader, candidate.start - CODE_WINDOW, before)) {
		struct x86_function function;

		if (!may_end_function(before + CODE_WINDOW))
			continue;
		decoded += search_from_entry(reader, &candidate, &function);

		const struct rule rule = rule_in(&function, location->offset);
		vector_deinit(&function.ranges);
		if (rule.kind == RULE_DERIVED && rule.cfa_offset % STACK_ALIGNMENT == 0)
			return rule;
	}
	return (struct rule){ .kind = RULE_NONE };
}

/* A function that calls without a frame and cannot return may be the start of a fiber, and so have no caller. */
struct rule x86_frame_rule(struct x86_functions *cache, struct code_reader *reader, const struct x86_location *location)
{
	const struct rule from_entry =
		location->has_entry ? cached_rule_from_entry(cache, reader, location) : (struct rule){ 0 };

	if (from_entry.kind != RULE_NONE && !(location->is_caller && is_frameless(reader->machine, &from_entry)))
		return from_entry;

	const struct rule from_return = search_for_return(reader, location);
	if (from_entry.kind == RULE_NONE)
		return from_return.kind == RULE_NONE && location->is_caller && !location->end
		               ? search_for_entry(reader, location)
		               : from_return;

	struct rule rule = from_entry;
	rule.may_be_outermost = from_return.kind == RULE_NONE || from_return.kind == RULE_OUTERMOST;
	return rule;
}

uint64_t x86_function_end(struct code_reader *reader, uint64_t start, uint64_t limit)
{
	struct x86_state state = x86_origin();

	for (uint64_t offset = start, farthest = start; offset < limit;) {
		const struct x86_step step = x86_execute(reader, offset, &state);

		if (step.flow == X86_UNFOLLOWABLE)
			break;
		if ((step.flow == X86_BRANCH || step.flow == X86_JUMP) && step.target < limit)
			farthest = MAX(farthest, step.target);
		offset = step.next;
		if (offset > farthest && (step.flow == X86_RETURN || step.flow == X86_JUMP || step.flow == X86_HALT))
			return offset;
	}
	return 0;
}
#else
uint64_t x86_function_end(__attribute__((unused)) struct code_reader *reader, __attribute__((unused)) uint64_t start,
                          __attribute__((unused)) uint64_t limit)
{
	return 0;
}

struct rule x86_frame_rule(__attribute__((unused)) struct x86_functions *cache,
                           __attribute__((unused)) struct code_reader *reader,
                           __attribute__((unused)) const struct x86_location *location)
{
	return (struct rule){ .kind = RULE_NONE };
}
#endif
