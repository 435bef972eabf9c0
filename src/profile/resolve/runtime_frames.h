/* Adds to a walk the frames of a runtime that keeps them on the native stack, as its unwinder has found them. */
#pragma once

#include "src/profile/resolve/address.h"
#include "src/runtimes/runtimes.h"

/* The state for one sample. */
struct runtime_frames {
	const struct resolve_context *context;
	const struct interpreter *interpreter; /* NULL unless the process has such a runtime */
	struct sample_id sample;
	bool is_whole;      /* if not, the walk ends at the first function of the language */
	bool is_pending;    /* a worker has yet to answer */
	bool owns_leaf;     /* the innermost user code is the runtime's */
	uint32_t innermost; /* the depth of the first function of the language; UINT32_MAX for none */
};

/* Returns false if the sample must wait for a worker. */
MUST_CHECK bool runtime_frames_begin(struct runtime_frames *frames, const struct resolve_context *context,
                                     bool is_whole);

/* Implements the `step_runtime` of a walk. */
bool runtime_frames_step(struct runtime_frames *frames, struct walk *walk, struct registers *registers,
                         bool is_interrupted, const struct stack_copy *copy, enum stack_end *end);

/* Call this when the sample has been resolved. */
void runtime_frames_end(const struct runtime_frames *frames);

/*
 * For a sample without a stack: if its code is the runtime's, sets the key's code to the innermost function. Returns
 * false if the sample must wait for a worker.
 */
MUST_CHECK bool runtime_frames_resolve(const struct resolve_context *context, struct cell_key *key);
