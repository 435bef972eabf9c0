#include "src/runtimes/node/unwind.h"

#include "src/runtimes/node/frame.h"

enum {
	MAX_STEPS = 8192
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
		                       walk_stack_word(walk, walk->fp - V8_FRAME_BYTECODE) != code->bytecode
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
	frame_add_code(walk, code, &(struct frame_slots){ .closure = registers[RDI] });
	if (place == RETURN_IN_R9 || place == RETURN_IN_R10)
		walk->pc = registers[place == RETURN_IN_R9 ? R9 : R10];
	else
		walk->pc = walk_stack_word(walk, walk->sp + (place == RETURN_ABOVE_SP ? V8_WORD : 0));
	walk->is_interrupted = false;
}

/* Whether a word is a return address into the compiled function that the frame at the frame pointer belongs to. */
static bool returns_to_frame(const struct frame_walk *walk, uint64_t word, const struct frame_slots *slots,
                             const struct v8_function *called)
{
	if (walk_is_native(walk, word) || !walk_follows_call(walk, word))
		return false;

	const struct v8_code *const code = walk_code_at(walk, word - 1);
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
	const struct frame_slots slots = walk_slots(walk);
	uint64_t found = 0;

	if (!v8_is_object(slots.context) || !v8_is_object(slots.closure))
		return;

	const struct v8_function *const called = functions_of_closure(&walk->state->functions, walk->heap, &slots);
	for (uint64_t i = 0; i < 2 && !found; i++) {
		const uint64_t word = walk_stack_word(walk, walk->sp + i * V8_WORD);

		if (walk_is_builtin(walk, word))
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
	const uint64_t context = walk_stack_word(walk, walk->fp - V8_FRAME_CONTEXT);

	return context == 2 * (uint64_t)walk->heap->layout.at.entry_frame ||
	       context == 2 * (uint64_t)walk->heap->layout.at.construct_entry_frame;
}

static enum unwind_end walk_frames(struct frame_walk *walk)
{
	struct registers *const registers = &walk->request->registers;
	struct stack_copy *const copy = &walk->request->copy;

	for (uint32_t step = 0; step < MAX_STEPS && walk->pc; step++) {
		uint64_t caller_fp, caller_pc;

		if (!frame_add(walk))
			return UNWIND_STUCK;
		if (!walk->wants_more)
			return UNWIND_ENOUGH;
		if (walk->fp < walk->sp || walk->fp % V8_WORD)
			return UNWIND_STUCK;
		if (!stack_read(copy, walk->fp, &caller_fp) || !stack_read(copy, walk->fp + V8_WORD, &caller_pc))
			return UNWIND_NOT_COPIED;

		const bool leaves = walk_is_native(walk, caller_pc);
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

	const struct v8_code *const code = walk.is_interrupted ? walk_code_at(&walk, walk.pc) : NULL;
	if (code && code->tier != TIER_OTHER)
		leave_function(&walk, code);
	else if (walk.is_interrupted && !code)
		leave_builtin(&walk);
	return walk.wants_more ? walk_frames(&walk) : UNWIND_ENOUGH;
}

const struct unwinder_ops node_unwinder = { create, destroy, begin, unwind };
