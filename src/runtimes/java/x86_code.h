/*
 * Recognizes the few sequences of x86-64 instructions with which HotSpot builds frames, takes them down and calls.
 * Registers have their DWARF numbers.
 */
#pragma once

#include "src/base/cursor.h"

enum {
	JAVA_RAX = 0,
	JAVA_RBX = 3,
	JAVA_RBP = 6,
	JAVA_RSP = 7,
	JAVA_R13 = 13,

	JAVA_CODE_BEFORE = 40, /* the bytes around a pc that the functions here look at */
	JAVA_CODE_AFTER = 40
};

/* The code around a pc. */
struct java_code {
	uint8_t bytes[JAVA_CODE_BEFORE + JAVA_CODE_AFTER];
};

/* How much of a compiled method's frame is on the stack. */
enum frame_state {
	FRAME_UNKNOWN,
	FRAME_ABSENT,  /* only the return address */
	FRAME_PUSHED,  /* the return address and the caller's rbp */
	FRAME_UNSAVED, /* all of it, but the caller's rbp is still only in the register */
	FRAME_WHOLE
};

/* The state of the interpreter between leaving a frame and jumping to its caller. */
struct java_exit {
	bool is_known;   /* it does end in that jump */
	bool has_popped; /* the return address is in `pc_register`, and no longer on top of the stack */
	uint8_t pc_register;
	uint8_t sp_register; /* has the caller's stack pointer */
};

/* `prologue` is code from an entry on, and `offset` the position of the pc in it. */
enum frame_state java_x86_prologue(struct cursor prologue, uint64_t offset, uint64_t frame_bytes);

/* The state at a pc that is past the prologue. */
enum frame_state java_x86_epilogue(const struct java_code *code, uint64_t frame_bytes);

/* Whether the pc is where the interpreter has left a frame. */
bool java_x86_exit(const struct java_code *code, struct java_exit *exit);

/* Whether a call ends at `pc`. Sets `target`, to 0 if the code does not tell it. */
bool java_x86_follows_call(const struct java_code *code, uint64_t pc, uint64_t *target);

/* Whether the next two instructions pop registers, as they do after a call with arguments that C1 has pushed. */
bool java_x86_pops_arguments(const struct java_code *code);

/* Whether the next instruction is the first or the last of a stub. */
bool java_x86_is_at_edge(const struct java_code *code);

/* Returns the offset at which an entry of the interpreter pushes rbp to start its frame, or the size of the code. */
size_t java_x86_frame_start(struct cursor entry);

/* Whether this code has the start of a frame that rbp points into, and no return after it. */
bool java_x86_has_entered(struct cursor code);

/* Whether this start of an adapter has put the stack pointer of a compiled caller into r13. */
bool java_x86_has_saved_sp(struct cursor adapter);
