/*
 * Continues the stack of a Go program in the kernel's callchain. The runtime moves between a goroutine's stack, the
 * thread's own and the signal stack. A sample has a copy of only one of them, but frame pointers lead through all.
 */
#pragma once

#include "symbols/unwind/unwinding.h"

/* Whose frame record the frame pointer points to, while a function runs. */
enum record_owner {
	RECORD_UNKNOWN,
	RECORD_OWN,
	RECORD_CALLERS, /* the function has none, so the chain lacks its caller */
	RECORD_EITHER
};

/* Appends the callers of the last frame, to the end of the stack. */
enum stack_end go_chain_follow(struct unwinding *unwinding, enum record_owner owner);

/* Appends those of runtime.cgocallback. Returns false unless they reach the function through which Go has called C. */
bool go_chain_follow_c(struct unwinding *unwinding);

/* Whether the kernel's chain has passed through the current frame pointer. */
bool go_chain_has_fp(const struct unwinding *unwinding);

/* Call this before leaving a copy for another, to find the current frame pointer's place in the chain. */
void go_chain_advance(struct unwinding *unwinding);

/* Tells from the call frame information of a function that is not Go's. */
enum record_owner go_chain_record_of_c(const struct unwinding *unwinding, const struct rule *rule);

/* Returns the role of the function at an address, if that is in the same code as the last frame. */
enum go_role go_chain_role_at(const struct walk *walk, uint64_t address);

/* Returns the name of the function that is called directly before a return address in the current code, or NULL. */
const char *go_chain_callee(struct unwinding *unwinding, uint64_t return_address);

/* Whether the code before a return address calls the last frame's function directly. */
bool go_chain_is_caller(struct unwinding *unwinding, uint64_t return_address);

/*
 * Whether the last frame, which must be a caller, is one beyond which Go's frame pointers are null or stale. If so, it
 * sets `end`. `first` is the depth of the innermost user frame.
 */
bool go_chain_ends_here(const struct walk *walk, uint32_t first, enum stack_end *end);
