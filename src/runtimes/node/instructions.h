/* Recognises the few sequences of x86-64 instructions that tell where V8's code has its return address. */
#pragma once

#include "src/base/cursor.h"

enum {
	PROLOGUE_BYTES = 128, /* optimised code has set up its frame within so many */
	EPILOGUE_BYTES = 48,  /* and returns within so many of taking it down */
	CALL_BYTES = 8        /* the longest call */
};

enum return_place {
	RETURN_IN_FRAME, /* the frame pointer is the code's own */
	RETURN_AT_SP,
	RETURN_ABOVE_SP, /* the caller's frame pointer has been pushed, and is still in its register */
	RETURN_IN_R9,
	RETURN_IN_R10
};

/* `code` is the start of optimised code, and `offset` that of the instruction that is about to run. */
enum return_place instructions_in_prologue(struct cursor code, size_t offset);

/* `code` ends where the instruction that is about to run begins. */
enum return_place instructions_in_epilogue(struct cursor code);

bool instructions_end_in_call(const uint8_t code[CALL_BYTES]);

/* Whether the code begins as the exits for deoptimisation do, which are calls through the table of builtins. */
bool instructions_are_exit(const uint8_t code[CALL_BYTES]);
