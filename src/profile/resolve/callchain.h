/*
 * Turns the raw stack of one sample into an interned stack, with the unwinder in symbols/unwind/. The functions that
 * return bool return false if a worker has yet to read something that the stack needs.
 */
#pragma once

#include "src/profile/resolve/address.h"

/* Sets the key's stack. If the key's code is an interpreter's, it becomes the function that the interpreter was
 * running. */
MUST_CHECK bool callchain_resolve(const struct resolve_context *context, struct cell_key *key);

/*
 * Sets the key's code to the function that waits, and sets its stack. If key->attr is WAIT_NONE, also sets the kind of
 * wait. Kernel symbols can take long to load. Until then the kind stays WAIT_NONE, and `kernel_frames` gets the frames
 * to pass to callchain_wait_kind later.
 */
MUST_CHECK bool callchain_resolve_wait(const struct resolve_context *context, struct cell_key *key,
                                       struct stack **kernel_frames);

/* Returns the kind of wait that these kernel frames imply, or WAIT_NONE while kernel symbols are loading. */
enum wait_kind callchain_wait_kind(struct frames *frames, const uint32_t *numbers, uint32_t count);
