/*
 * The interface for a runtime that generates code and keeps its frames on the native stack. When the unwinding of a
 * sample's copied stack reaches that runtime's code, a worker has the runtime's unwinder take it further, until it is
 * back in native code.
 *
 * The stack is of the sample's moment. All else is read from the process some milliseconds later, when it may have
 * changed or gone, and all of it is untrusted. Only one thread at a time uses an unwinder's state.
 */
#pragma once

#include "src/base/registers.h"
#include "src/runtimes/core/runtime.h"
#include "symbols/dwarf/stack_copy.h"

struct unwind_request {
	/* Where the stack goes on. Without a copy of the stack, only the pc is known. */
	struct registers registers;
	struct stack_copy copy;
	bool is_interrupted; /* the pc is an instruction that is about to run, and no return address */
	uint64_t time_ns;
};

enum unwind_end {
	UNWIND_FOREIGN,    /* the code is not the runtime's, and nothing has been added */
	UNWIND_LEFT,       /* the registers are now those of a native caller: its return address, sp and fp */
	UNWIND_COMPLETE,   /* the thread has no further frames */
	UNWIND_ENOUGH,     /* no more frames are wanted */
	UNWIND_NOT_COPIED, /* the next frame lies outside the copy */
	UNWIND_STUCK       /* nothing tells for sure what the next frame is */
};

struct unwinder_ops {
	/*
	 * Reads the layouts of a process, and returns the unwinder's state. The message of a failure goes on from "It".
	 * It is empty if the runtime has yet to start up, and a later batch then tries again.
	 */
	void *(*create)(struct remote *remote, const struct runtime_instance *instance, struct error *error);
	void (*destroy)(void *state);

	/* Starts a batch of requests. What was read for earlier batches may have changed since. */
	void (*begin)(void *state);

	/* Adds frames, innermost first, with the functions below. */
	enum unwind_end (*unwind)(void *state, struct remote *remote, struct unwind_request *request);
};

/* Reads the process's memory. Within a batch, small reads are cached. Returns false unless all could be read. */
MUST_CHECK bool unwinder_read(struct remote *remote, uint64_t address, void *to, size_t size);

/* Whether a read has found that the process has ended. What was cached before that is then the best there is. */
bool unwinder_process_has_gone(const struct remote *remote);

/* A function that an unwinder keeps for its frames. */
struct runtime_function {
	uint64_t id;
	char *name, *file;
	uint32_t first_line, last_line;
};

/* Copies the names, and cuts them if they are too long. `file` may be empty, and lines that are not known are 0. */
void runtime_function_init(struct runtime_function *function, const char *name, const char *file, uint32_t first_line,
                           uint32_t last_line);
void runtime_function_deinit(struct runtime_function *function);

/*
 * These add a frame, and return false if no more are wanted. A `function` of NULL is one of the language that cannot be
 * named, and a `line` of 0 is not known. A native frame is named from the symbols of the file that is mapped at its
 * address, which for a caller is that of the last byte of its call.
 */
bool unwinder_add_function(struct remote *remote, const struct runtime_function *function, uint32_t line);
bool unwinder_add_native(struct remote *remote, uint64_t address);

/* Only the code that runs unwinders, and tests, use the remaining functions. */

/* Starts a batch. The descriptions of functions are appended to `descriptions`. */
void unwinder_begin_batch(struct remote *remote, int32_t task, uint32_t instance, byte_vector *descriptions);

/* Runs one request. `frames` gets its struct runtime_frame, in which a boundary is a native frame, until the next. */
enum unwind_end unwinder_run(struct remote *remote, const struct unwinder_ops *ops, void *state,
                             struct unwind_request *request, bool is_whole, struct cursor *frames);

/* The `decode` of all runtimes with an unwinder. */
bool unwinder_decode(struct cursor description, struct code_info *code);
