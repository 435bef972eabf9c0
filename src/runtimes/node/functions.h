/*
 * Names functions from their SharedFunctionInfo or their bytecode. What is cached under an address is checked once in
 * each batch, as the collector may have put something else there.
 */
#pragma once

#include "src/runtimes/node/positions.h"
#include "src/runtimes/node/scripts.h"

struct v8_function {
	struct runtime_function names;
	const struct v8_script *script; /* NULL for a builtin or a function in C++ */
	int32_t start, end;             /* in the script */
};

struct v8_functions {
	struct v8_scripts scripts;
	struct map by_shared, by_bytecode;
	VECTOR(struct v8_function *) all;
};

/* What a frame has that may lead to its function. The collector may have moved any of it. */
struct frame_slots {
	uint64_t context, closure, bytecode, offset, feedback;
};

void functions_init(struct v8_functions *functions);
void functions_deinit(struct v8_functions *functions);

/* These return a function that lasts as long as `functions`, or NULL. */
const struct v8_function *functions_of_shared(struct v8_functions *functions, struct v8_heap *heap, uint64_t shared);
const struct v8_function *functions_of_closure(struct v8_functions *functions, struct v8_heap *heap,
                                               const struct frame_slots *slots);

/* Also sets `line` to that of this offset in the bytecode, which may be NO_POSITION. */
const struct v8_function *functions_of_bytecode(struct v8_functions *functions, struct v8_heap *heap,
                                                const struct frame_slots *slots, int32_t offset, uint32_t *line);

/* Returns the BytecodeArray that an object is or holds, or 0. */
uint64_t bytecode_in(struct v8_heap *heap, uint64_t object);

/* Returns the line of a position in the script, or 0 if that is not in the function. */
uint32_t function_line(const struct v8_function *function, int32_t position);
