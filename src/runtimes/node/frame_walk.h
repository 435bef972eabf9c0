/* The state of the unwinding of one stack, and what it can tell of an address or a slot. */
#pragma once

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
	BUILTIN_RETURNS = 251
};

struct node_state {
	struct v8_heap heap;
	struct v8_functions functions;
	struct v8_codes codes;
	struct runtime_function wasm;

	/* Return addresses that were in the frame of a builtin, for when its closure cannot be read. */
	uint64_t builtin_returns[BUILTIN_RETURNS];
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

static inline bool walk_is_builtin(const struct frame_walk *walk, uint64_t address)
{
	return address - walk->heap->layout.builtins_start < walk->heap->layout.builtins_size;
}

/* Only V8's own C++ calls into generated code. */
static inline bool walk_is_native(const struct frame_walk *walk, uint64_t address)
{
	return address - walk->heap->layout.text_start < walk->heap->layout.text_size &&
	       !walk_is_builtin(walk, address);
}

static inline uint64_t walk_address(const struct frame_walk *walk)
{
	return walk->pc - !walk->is_interrupted;
}

static inline const struct v8_code *walk_code_at(const struct frame_walk *walk, uint64_t address)
{
	return walk_is_builtin(walk, address) ? NULL
	                                      : codes_find(&walk->state->codes, &walk->state->functions, walk->heap,
	                                                   address, walk->request->time_ns);
}

/* Returns 0 for a word that is outside the copy, or that has yet to be pushed. */
static inline uint64_t walk_stack_word(const struct frame_walk *walk, uint64_t address)
{
	uint64_t word;

	return address >= walk->sp && stack_read(&walk->request->copy, address, &word) ? word : 0;
}

static inline struct frame_slots walk_slots(const struct frame_walk *walk)
{
	return (struct frame_slots){ walk_stack_word(walk, walk->fp - V8_FRAME_CONTEXT),
		                     walk_stack_word(walk, walk->fp - V8_FRAME_CLOSURE),
		                     walk_stack_word(walk, walk->fp - V8_FRAME_BYTECODE),
		                     walk_stack_word(walk, walk->fp - V8_FRAME_OFFSET),
		                     walk_stack_word(walk, walk->fp - V8_FRAME_FEEDBACK) };
}

static inline bool walk_follows_call(const struct frame_walk *walk, uint64_t address)
{
	uint8_t before[CALL_BYTES];

	return unwinder_read(walk->heap->remote, address - sizeof(before), before, sizeof(before)) &&
	       instructions_end_in_call(before);
}
