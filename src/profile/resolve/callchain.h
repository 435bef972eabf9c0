/* Turns the trace of one sample into a stack. These give false if a worker has yet to read something for it. */
#pragma once

#include "src/profile/resolve/address.h"

MUST_CHECK bool callchain_resolve(const struct resolve_context *context, struct stack **stack);

/*
 * Sets the key's code, which is the function that waits, its stack, and its kind of wait if that is WAIT_NONE. The
 * kernel's names can take long, so without them the kind stays open and `untold` gets the frames that will tell it.
 */
MUST_CHECK bool callchain_resolve_wait(const struct resolve_context *context, struct cell_key *key,
                                       struct stack **kernel_frames);

/* What these kernel frames say that a thread waits for; WAIT_NONE while the kernel's names are being read. */
enum wait_kind callchain_wait_kind(struct frames *frames, const uint32_t *numbers, uint32_t count);
