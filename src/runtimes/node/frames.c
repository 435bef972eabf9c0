#include "src/runtimes/node/frames.h"

#include "src/runtimes/node/code.h"
#include "src/runtimes/node/instructions.h"

/* DWARF register numbers. */
enum {
	RDI = 5, /* the closure, on entry to a function */
	RBP = 6,
	RSP = 7,
	R9 = 9, /* the interpreter's offset in the bytecode */
	R10 = 10,
	R12 = 12, /* the interpreter's bytecode */
	REGISTER_COUNT = 16
};

enum {
	MAX_STEPS = 8192,
	MAX_INLINING_DEPTH = 64,
	MAX_MARKER = 256
};

struct node_state {
	struct v8_heap heap;
	struct v8_functions functions;
	struct v8_codes codes;
	struct runtime_function wasm;
};

/* The state of one request. */
struct frame_walk {
	struct node_state *state;
	struct v8_heap *heap;
	struct unwind_request *request;
	uint64_t pc, sp, fp;
	bool is_interrupted;
	bool wants_more;
	bool is_in_wasm;   /* the last frame that was added is WebAssembly's */
	bool is_in_regexp; /* the last frame was that of a regular expression, which only its caller can name */
};

static void *create(struct remote *remote, const struct runtime_instance *instance, UNUSED struct error *error)
{
	struct node_state *const state = ecalloc(1, sizeof(*state));
	const struct v8_layout *const layout = &state->heap.layout;
	struct bytecode_sizes *const sizes = &state->codes.sizes;

	memcpy(&state->heap.layout, instance->layout, sizeof(*layout));
	functions_init(&state->functions);
	runtime_function_init(&state->wasm, "(WebAssembly)", "", 0, 0);

	const size_t size = 3 * (size_t)layout->bytecode_count;
	if (size <= sizeof(sizes->sizes) && unwinder_read(remote, layout->bytecode_sizes, sizes->sizes, size))
		sizes->count = layout->bytecode_count;
	return state;
}

static void destroy(void *argument)
{
	struct node_state *const state = argument;

	codes_clear(&state->codes);
	functions_deinit(&state->functions);
	runtime_function_deinit(&state->wasm);
	free(state);
}

static void begin(void *argument)
{
	struct node_state *const state = argument;

	heap_begin_batch(&state->heap);
	if (heap_should_flush(&state->heap)) {
		codes_clear(&state->codes);
		functions_deinit(&state->functions);
		functions_init(&state->functions);
		state->heap.cached_bytes = 0;
	}
}

static bool is_builtin(const struct frame_walk *walk, uint64_t address)
{
	return address - walk->heap->layout.builtins_start < walk->heap->layout.builtins_size;
}

/* Only V8's own C++ calls into generated code. */
static bool is_native(const struct frame_walk *walk, uint64_t address)
{
	return address - walk->heap->layout.text_start < walk->heap->layout.text_size && !is_builtin(walk, address);
}

static uint64_t address_of(const struct frame_walk *walk)
{
	return walk->pc - !walk->is_interrupted;
}

static const struct v8_code *code_at(const struct frame_walk *walk, uint64_t address)
{
	return is_builtin(walk, address) ? NULL
	                                 : codes_find(&walk->state->codes, &walk->state->functions, walk->heap, address,
	                                              walk->request->time_ns);
}

/* Returns 0 for a word that is outside the copy, or that has yet to be pushed. */
static uint64_t stack_word(const struct frame_walk *walk, uint64_t address)
{
	uint64_t word;

	return address >= walk->sp && stack_read(&walk->request->copy, address, &word) ? word : 0;
}

static struct frame_slots slots_of(const struct frame_walk *walk)
{
	return (struct frame_slots){ stack_word(walk, walk->fp - V8_FRAME_CONTEXT),
		                     stack_word(walk, walk->fp - V8_FRAME_CLOSURE),
		                     stack_word(walk, walk->fp - V8_FRAME_BYTECODE),
		                     stack_word(walk, walk->fp - V8_FRAME_OFFSET),
		                     stack_word(walk, walk->fp - V8_FRAME_FEEDBACK) };
}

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
	walk->wants_more = walk->wants_more && unwinder_add_native(walk->heap->remote, address_of(walk));
}

/* Code that is deoptimised while it waits for a call returns to an exit at its end, which has no position. */
static bool returns_to_exit(const struct frame_walk *walk, const struct v8_code *code)
{
	const int32_t offset = (int32_t)(address_of(walk) - code->start);
	uint8_t next[CALL_BYTES];

	return code->positions.count && offset >= code->positions.items[code->positions.count - 1].start &&
	       unwinder_read(walk->heap->remote, walk->pc, next, sizeof(next)) && instructions_are_exit(next);
}

static void add_optimised(struct frame_walk *walk, const struct v8_code *code, const struct frame_slots *slots)
{
	const struct position_entry *const entry =
		positions_find(&code->positions, (int32_t)(address_of(walk) - code->start));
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
		positions_find(&code->positions, (int32_t)(address_of(walk) - code->start));
	uint32_t line;

	slots.bytecode = code->bytecode;

	const struct v8_function *const function = functions_of_bytecode(
		&walk->state->functions, walk->heap, &slots, entry ? entry->position.offset : NO_POSITION, &line);
	add_function(walk, function, !entry && function ? function->names.first_line : line);
}

static void add_code(struct frame_walk *walk, const struct v8_code *code, const struct frame_slots *slots)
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

/*
 * Adds a frame that its code does not name: the interpreter's, a builtin's, or one whose code has gone. The closure
 * comes first, as other frames may have the bytecode of an earlier frame in a slot that they have not used yet. Returns
 * false if it is no function's frame.
 */
static bool add_by_slots(struct frame_walk *walk, const struct frame_slots *slots, bool is_other_code)
{
	struct v8_functions *const functions = &walk->state->functions;
	const struct v8_function *const called = functions_of_closure(functions, walk->heap, slots);
	uint32_t line;

	if (called && !called->script) {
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
	} else if (walk->is_in_regexp && is_builtin(walk, address_of(walk))) {
		add_builtin(walk);
	}
}

/* Adds what the frame at the frame pointer stands for, if anything. Returns false if it is not one of V8's. */
static bool add_frame(struct frame_walk *walk)
{
	const struct frame_slots slots = slots_of(walk);
	const bool is_marked = is_marker(slots.context);
	const struct v8_code *const code = is_marked && !walk->is_interrupted ? NULL : code_at(walk, address_of(walk));
	const bool is_begun = walk->is_interrupted && walk->fp - walk->sp < V8_FRAME_CLOSURE;
	bool is_known = true;

	if (code && code->tier != TIER_OTHER)
		add_code(walk, code, &slots);
	else if (is_marked)
		add_marked(walk, slots.context / 2);
	else if (!is_begun)
		is_known = add_by_slots(walk, &slots, code != NULL);
	walk->is_in_regexp = code && code->tier == TIER_OTHER;
	return is_known;
}

static enum return_place return_place_of(const struct frame_walk *walk, const struct v8_code *code)
{
	const size_t offset = (size_t)(walk->pc - code->start), before = MIN(offset, (size_t)EPILOGUE_BYTES),
		     head = (size_t)MIN(code->end - code->start, (uint64_t)PROLOGUE_BYTES);
	struct remote *const remote = walk->heap->remote;
	enum return_place place = RETURN_IN_FRAME;
	uint8_t bytes[PROLOGUE_BYTES];

	/* Baseline code has builtins make and drop its frame, and the call of the first ends its prologue. */
	if (code->tier == TIER_BASELINE)
		return code->positions.count && !positions_find(&code->positions, (int32_t)offset) &&
		                       stack_word(walk, walk->fp - V8_FRAME_BYTECODE) != code->bytecode
		               ? RETURN_AT_SP
		               : RETURN_IN_FRAME;
	if (offset < head && unwinder_read(remote, code->start, bytes, head))
		place = instructions_in_prologue(cursor_over(bytes, head), offset);
	if (place == RETURN_IN_FRAME && unwinder_read(remote, walk->pc - before, bytes, before))
		place = instructions_in_epilogue(cursor_over(bytes, before));
	return place;
}

/* Steps out of a function that was interrupted before it had made its frame, or after it had dropped it. */
static void leave_function(struct frame_walk *walk, const struct v8_code *code)
{
	const uint64_t *const registers = walk->request->registers.values;
	const enum return_place place = return_place_of(walk, code);

	if (place == RETURN_IN_FRAME)
		return;
	add_code(walk, code, &(struct frame_slots){ .closure = registers[RDI] });
	walk->pc = place == RETURN_IN_R10 ? registers[R10]
	                                  : stack_word(walk, walk->sp + (place == RETURN_ABOVE_SP ? V8_WORD : 0));
	walk->is_interrupted = false;
}

/* Whether a word is a return address into the compiled function that the frame at the frame pointer belongs to. */
static bool returns_to_frame(const struct frame_walk *walk, uint64_t word, const struct frame_slots *slots,
                             const struct v8_function *called)
{
	uint8_t before[CALL_BYTES];

	if (is_native(walk, word) ||
	    !unwinder_read(walk->heap->remote, word - sizeof(before), before, sizeof(before)) ||
	    !instructions_end_in_call(before))
		return false;

	const struct v8_code *const code = code_at(walk, word - 1);
	if (!code || code->tier == TIER_OTHER)
		return false;
	if (code->tier == TIER_BASELINE)
		return code->bytecode == slots->bytecode && (!called || called->script);
	return !called || (code->function && code->function->names.id == called->names.id);
}

/*
 * Many builtins run without a frame, and nothing says which. Below a compiled function, such a builtin has its return
 * address on top of the stack or, while it moves arguments, in a register. Below any other frame it does not matter, as
 * those describe themselves.
 */
static void leave_builtin(struct frame_walk *walk)
{
	const struct frame_slots slots = slots_of(walk);
	uint64_t found = 0;

	if (!v8_is_object(slots.context) || !v8_is_object(slots.closure))
		return;

	const struct v8_function *const called = functions_of_closure(&walk->state->functions, walk->heap, &slots);
	for (uint64_t i = 0; i < 2 && !found; i++) {
		const uint64_t word = stack_word(walk, walk->sp + i * V8_WORD);

		if (is_builtin(walk, word))
			return;
		found = returns_to_frame(walk, word, &slots, called) ? word : 0;
	}
	for (size_t i = 0; called && i < REGISTER_COUNT && !found; i++) {
		const uint64_t word = walk->request->registers.values[i];

		found = codes_have_seen(&walk->state->codes, word) && returns_to_frame(walk, word, &slots, called)
		                ? word
		                : 0;
	}
	if (found) {
		walk->pc = found;
		walk->is_interrupted = false;
	}
}

static bool is_entry(const struct frame_walk *walk)
{
	const uint64_t context = stack_word(walk, walk->fp - V8_FRAME_CONTEXT);

	return context == 2 * (uint64_t)walk->heap->layout.at.entry_frame ||
	       context == 2 * (uint64_t)walk->heap->layout.at.construct_entry_frame;
}

static enum unwind_end walk_frames(struct frame_walk *walk)
{
	struct registers *const registers = &walk->request->registers;
	struct stack_copy *const copy = &walk->request->copy;

	for (uint32_t step = 0; step < MAX_STEPS && walk->pc; step++) {
		uint64_t caller_fp, caller_pc;

		if (!add_frame(walk))
			return UNWIND_STUCK;
		if (!walk->wants_more)
			return UNWIND_ENOUGH;
		if (walk->fp < walk->sp || walk->fp % V8_WORD)
			return UNWIND_STUCK;
		if (!stack_read(copy, walk->fp, &caller_fp) || !stack_read(copy, walk->fp + V8_WORD, &caller_pc))
			return UNWIND_NOT_COPIED;

		const bool leaves = is_native(walk, caller_pc);
		if (!leaves && is_entry(walk))
			return UNWIND_STUCK;
		walk->pc = caller_pc;
		walk->sp = walk->fp + 2 * (uint64_t)V8_WORD;
		walk->fp = caller_fp;
		walk->is_interrupted = false;
		if (leaves) {
			registers->pc = walk->pc;
			registers->values[RSP] = walk->sp;
			registers->values[RBP] = walk->fp;
			return UNWIND_LEFT;
		}
	}
	return UNWIND_STUCK;
}

static enum unwind_end unwind(void *argument, struct remote *remote, struct unwind_request *request)
{
	struct node_state *const state = argument;
	struct frame_walk walk = { .state = state,
		                   .heap = &state->heap,
		                   .request = request,
		                   .pc = request->registers.pc,
		                   .sp = request->registers.values[RSP],
		                   .fp = request->registers.values[RBP],
		                   .is_interrupted = request->is_interrupted,
		                   .wants_more = true };

	state->heap.remote = remote;

	const struct v8_code *const code = walk.is_interrupted ? code_at(&walk, walk.pc) : NULL;
	if (code && code->tier != TIER_OTHER)
		leave_function(&walk, code);
	else if (walk.is_interrupted && !code)
		leave_builtin(&walk);
	return walk.wants_more ? walk_frames(&walk) : UNWIND_ENOUGH;
}

const struct unwinder_ops node_unwinder = { create, destroy, begin, unwind };
