#include "src/runtimes/node/frame.h"

enum {
	MAX_INLINING_DEPTH = 64,
	MAX_MARKER = 256
};

static bool is_marker(uint64_t context)
{
	return context < MAX_MARKER && context % 2 == 0;
}

/* A builtin that was inlined has no code of its own to be named from, and is left out. */
static void add_function(struct frame_walk *walk, const struct v8_function *function, uint32_t line)
{
	if (walk->wants_more && (!function || function->script))
		walk->wants_more = unwinder_add_function(walk->heap->remote, function ? &function->names : NULL, line);
	walk->is_in_wasm = false;
}

static void add_builtin(struct frame_walk *walk)
{
	walk->wants_more = walk->wants_more && unwinder_add_native(walk->heap->remote, walk_address(walk));
}

/* Code that is deoptimised while it waits for a call returns to an exit at its end, which has no position. */
static bool returns_to_exit(const struct frame_walk *walk, const struct v8_code *code)
{
	const int32_t offset = (int32_t)(walk_address(walk) - code->start);
	uint8_t next[CALL_BYTES];

	return code->positions.count && offset >= code->positions.items[code->positions.count - 1].start &&
	       unwinder_read(walk->heap->remote, walk->pc, next, sizeof(next)) && instructions_are_exit(next);
}

static void add_optimised(struct frame_walk *walk, const struct v8_code *code, const struct frame_slots *slots)
{
	const struct position_entry *const entry =
		positions_find(&code->positions, (int32_t)(walk_address(walk) - code->start));
	const struct v8_function *const function =
		code->function ? code->function : functions_of_closure(&walk->state->functions, walk->heap, slots);
	struct source_position position = { NO_POSITION, NOT_INLINED };

	if (entry && !returns_to_exit(walk, code))
		position = entry->position;
	else if (!entry && function && code->positions.count)
		position.offset = function->start;
	for (uint32_t depth = 0; position.inlining != NOT_INLINED; depth++) {
		const struct inlined_call unknown = { NULL, { NO_POSITION, NOT_INLINED } };
		const struct inlined_call *const call =
			(size_t)position.inlining < code->calls.count && depth < MAX_INLINING_DEPTH
				? &code->calls.items[position.inlining]
				: &unknown;

		add_function(walk, call->callee, call->callee ? function_line(call->callee, position.offset) : 0);
		position = call->site;
	}
	add_function(walk, function, function ? function_line(function, position.offset) : 0);
}

static void add_baseline(struct frame_walk *walk, const struct v8_code *code, struct frame_slots slots)
{
	const struct position_entry *const entry =
		positions_find(&code->positions, (int32_t)(walk_address(walk) - code->start));
	uint32_t line;

	slots.bytecode = code->bytecode;

	const struct v8_function *const function = functions_of_bytecode(
		&walk->state->functions, walk->heap, &slots, entry ? entry->position.offset : NO_POSITION, &line);
	add_function(walk, function, !entry && function ? function->names.first_line : line);
}

void frame_add_code(struct frame_walk *walk, const struct v8_code *code, const struct frame_slots *slots)
{
	if (code->tier == TIER_BASELINE)
		add_baseline(walk, code, *slots);
	else
		add_optimised(walk, code, slots);
}

/* The interpreter counts from the tagged pointer to the bytecode. It stores the offset in its frame only for a call. */
static int32_t bytecode_offset(const struct frame_walk *walk, const struct frame_slots *slots)
{
	const uint64_t *const registers = walk->request->registers.values;
	const uint32_t first = walk->heap->layout.at.bytecode_data - 1U;

	if (!slots->offset || !v8_is_smi(slots->offset))
		return NO_POSITION;
	if (walk->is_interrupted && registers[R12] == slots->bytecode &&
	    registers[R9] - first < (uint32_t)v8_smi(heap_word(walk->heap, slots->bytecode, V8_ARRAY_LENGTH)))
		return (int32_t)(registers[R9] - first);
	return (int32_t)((uint32_t)v8_smi(slots->offset) - first);
}

/* A return address in the builtins is the interpreter's or that of a builtin's own frame. */
static bool lacks_interpreter_slots(const struct frame_walk *walk, const struct frame_slots *slots)
{
	return !walk->is_interrupted && walk_is_builtin(walk, walk->pc) && v8_is_object(slots->context) &&
	       v8_is_object(slots->closure) && !(v8_is_object(slots->bytecode) && v8_is_smi(slots->offset));
}

/*
 * Adds a frame that its code does not name: the interpreter's, a builtin's, or one whose code has gone. The closure
 * comes first, as other frames may have the bytecode of an earlier frame in a slot that they have not used yet. Returns
 * false if it is no function's frame.
 */
static bool add_by_slots(struct frame_walk *walk, const struct frame_slots *slots, bool is_other_code)
{
	struct v8_functions *const functions = &walk->state->functions;
	const struct v8_function *const called = functions_of_closure(functions, walk->heap, slots);
	uint64_t *const builtin_return = &walk->state->builtin_returns[walk->pc % BUILTIN_RETURNS];
	uint32_t line;

	if (called ? !called->script : *builtin_return == walk->pc || lacks_interpreter_slots(walk, slots)) {
		*builtin_return = called && !walk->is_interrupted ? walk->pc : *builtin_return;
		add_builtin(walk);
		return true;
	}

	const struct v8_function *const running =
		functions_of_bytecode(functions, walk->heap, slots, bytecode_offset(walk, slots), &line);
	if (running && (!called || called->names.id == running->names.id))
		add_function(walk, running, line);
	else if (called || (!is_other_code && v8_is_object(slots->context) && v8_is_object(slots->closure)))
		add_function(walk, called, 0);
	else
		return is_other_code;
	return true;
}

/* WebAssembly's functions are not named, and any run of them is one frame. */
static void add_marked(struct frame_walk *walk, uint64_t type)
{
	const struct v8_constants *const at = &walk->heap->layout.at;

	if ((type == at->wasm_frame || type == at->js_to_wasm_frame) && !walk->is_in_wasm) {
		walk->wants_more = unwinder_add_function(walk->heap->remote, &walk->state->wasm, 0);
		walk->is_in_wasm = true;
	} else if (walk->is_in_regexp) {
		add_builtin(walk);
	}
}

/*
 * Code that was found after the sample may have taken the place of code that the collector has freed since. So it is
 * believed only if the frame, as far as that was copied, is of the same function.
 */
static bool is_in_doubt(const struct frame_walk *walk, const struct v8_code *code, const struct frame_slots *slots)
{
	if (code->found_ns < walk->request->time_ns || heap_has_gone(walk->heap) || !slots->closure)
		return false;
	if (!walk->is_interrupted && !walk_follows_call(walk, walk->pc) && !returns_to_exit(walk, code))
		return true;
	if (code->tier == TIER_BASELINE)
		return slots->bytecode != code->bytecode;

	const struct v8_function *const called =
		functions_of_shared(&walk->state->functions, walk->heap,
	                            heap_word(walk->heap, slots->closure, walk->heap->layout.at.closure_shared));
	return code->function && (!called || called->names.id != code->function->names.id);
}

bool frame_add(struct frame_walk *walk)
{
	const struct frame_slots slots = walk_slots(walk);
	const bool is_marked = is_marker(slots.context);
	const struct v8_code *const code =
		is_marked && !walk->is_interrupted ? NULL : walk_code_at(walk, walk_address(walk));
	const bool is_begun = walk->is_interrupted && walk->fp - walk->sp < V8_FRAME_CLOSURE;
	bool is_known = true;

	if (code && code->tier != TIER_OTHER && is_in_doubt(walk, code, &slots))
		add_function(walk, NULL, 0);
	else if (code && code->tier != TIER_OTHER)
		frame_add_code(walk, code, &slots);
	else if (is_marked)
		add_marked(walk, slots.context / 2);
	else if (!is_begun)
		is_known = add_by_slots(walk, &slots, code != NULL);
	walk->is_in_regexp = code && code->tier == TIER_OTHER;
	return is_known;
}
