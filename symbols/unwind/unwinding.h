/* The state of unwinding a copied stack, which the steps for Go share with the others. */
#pragma once

#include "symbols/unwind/walk.h"

struct unwinding {
	struct walk *walk;
	struct machine_info machine;
	struct registers registers;
	struct stack_copy copy;
	bool was_interrupted; /* the pc is an instruction that is about to run, and no return address */
	enum rule_kind last_rule_kind;
	bool followed_fp;
	bool is_uncertain;    /* a frame pointer was followed from a function that may have had none */
	bool is_code_pending; /* some code is being read; the walk goes on, to request all of it at once */
	bool knows_sp;        /* on arm64 a frame pointer does not tell where its frame ends */
	uint32_t first_depth; /* of the innermost user frame */

	/* The members below are for Go. */
	bool is_in_goroutine; /* `copy` has become that of the walk's goroutine */
	uint64_t callee_sp;   /* the stack pointer before the last step out of a Go function */
	uint64_t assumed_fp;  /* a frame pointer that could not be read, and is right only on the same stack; or 0 */

	/* The frame record at `chain_fp` gave the kernel the address at `chain_index`. That is 0 if none is known. */
	uint32_t chain_index;
	uint64_t chain_fp;
	bool has_skid; /* the chain was taken a moment after the registers, as for a precise sample on Intel CPUs */
};

/* Returns a reader of the last frame's code. */
static inline struct code_reader unwinding_reader(const struct unwinding *unwinding)
{
	return (struct code_reader){ dso_read_code, unwinding->walk->code.dso, unwinding->registers.machine, false };
}

/* Whether the frame is on another stack, such as the one that a signal has interrupted. */
static inline bool unwinding_is_outside_copy(const struct unwinding *unwinding)
{
	return unwinding->registers.values[unwinding->machine.sp] - unwinding->copy.address >= unwinding->copy.size;
}

static inline uint64_t unwinding_strip(const struct unwinding *unwinding, uint64_t return_address)
{
	return return_address & (unwinding->registers.machine == MACHINE_ARM64 ? ARM64_ADDRESS_MASK : UINT64_MAX);
}
