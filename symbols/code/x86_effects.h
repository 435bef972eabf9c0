/*
 * Tracks what x86 instructions do to the stack pointer and the other general registers. Values are expressed in terms
 * of those that the registers had at the origin, where the tracking began. It needs Zydis.
 */
#pragma once

#include "src/base/util.h"
#include "symbols/code/code_reader.h"

/* Registers, numbered as in the instruction encoding. */
enum {
	X86_SP = 4,
	X86_FP = 5,
	X86_REGISTERS = 16,
	X86_STORED_SP = X86_REGISTERS, /* as a base: the word that the stack pointer has been loaded with */
	X86_UNKNOWN
};

/* A register's value at the origin plus an offset, or the word in memory there. */
struct x86_value {
	uint8_t base;
	bool is_loaded;
	int32_t offset;
};

struct x86_state {
	struct x86_value registers[X86_REGISTERS];
	int32_t saved_at[X86_REGISTERS]; /* where each original value was saved, from the original sp; or 0 */
	struct x86_value stored_sp;      /* what X86_STORED_SP stands for */
	bool has_cleared_fp;             /* fp was cleared and not saved, as the ABI asks of an outermost function */
};

enum x86_flow {
	X86_NEXT,
	X86_CALL,
	X86_BRANCH,
	X86_JUMP,
	X86_RETURN, /* or a jump through the GOT, which leaves the same return address */
	X86_HALT,
	X86_UNFOLLOWABLE /* a jump to a computed address, a trap, or bytes that are no instruction */
};

struct x86_step {
	enum x86_flow flow;
	uint64_t next, target; /* offsets in the code */
};

struct x86_state x86_origin(void);

/* Applies the instruction at this offset to the state. A call is taken to return, and a return changes nothing. */
struct x86_step x86_execute(struct code_reader *reader, uint64_t offset, struct x86_state *state);

/* Reduces `into` to what holds in both states. Returns whether it has changed. */
bool x86_merge(struct x86_state *into, const struct x86_state *other);

static inline bool x86_is_preserved(enum machine machine, uint32_t number)
{
	return BIT(number) & (machine == MACHINE_X86_64 ? 0xf028 : 0xe8); /* bx, bp, and r12 to r15 or si and di */
}
