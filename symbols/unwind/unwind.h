/* Finds the frames of a user stack: in a copy of it, or from the return addresses that the kernel has collected. */
#pragma once

#include "symbols/unwind/walk.h"

/*
 * These append frames to the walk, from a copy of the stack or from a callchain. `is_cut` says that the copy or chain
 * is truncated. STACK_DROPPED means that a worker has yet to read some code, so that another try will get further.
 */
enum stack_end unwind_copy(struct walk *walk, const struct registers *registers, const uint8_t *bytes, size_t size,
                           bool is_cut);
enum stack_end unwind_chain(struct walk *walk, const uint64_t *addresses, size_t count, bool is_cut);
