/*
 * Finds the function for which a thread is in the kernel: to wait, to wake another, or for any system call. Nearly all
 * threads get there through the same few functions of libraries, so it is the first function outside those.
 */
#pragma once

#include "src/profile/resolve/address.h"

/* What a stack says about a wait. */
struct wait_frames {
	enum wait_kind kind;
	enum wait_reason of_kernel, of_library; /* as wait_reason_combine takes them */
	bool is_in_libc;
	bool is_in_runtime; /* a runtime has parked the thread, on a futex that is not the program's lock */
	/* Kernel symbols can take long to load. Until then, these are the frames to pass to wait_frames_classify. */
	struct stack *kernel_frames;
};

/*
 * Sets the key's code and stack. For a wait, also fills in `wait`, whose `kind` and `of_kernel` may be known already;
 * otherwise that is NULL. Returns false if a worker has yet to read something that the stack needs.
 */
MUST_CHECK bool caller_resolve(const struct resolve_context *context, struct cell_key *key, struct wait_frames *wait);

/* Sets `kind` and `of_kernel` from `kernel_frames` and clears that, unless kernel symbols are still loading. */
void wait_frames_classify(struct wait_frames *wait, struct frames *frames);
