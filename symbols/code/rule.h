/* An unwinding rule: how to get from the registers at one address of a function to those of its caller. */
#pragma once

#include <stdbool.h>

enum rule_kind {
	RULE_NONE,      /* nothing describes the address */
	RULE_PLAIN,     /* the frame ends at a register plus an offset, and saved registers lie at fixed places in it */
	RULE_GENERAL,   /* cfi_step has to work it out each time */
	RULE_OUTERMOST, /* it has no caller */
	RULE_SIGRETURN, /* a signal trampoline that nothing describes: arm64's, or musl's */
	RULE_DERIVED,   /* a plain one that was worked out from instructions, so that its result wants checking */
	RULE_INDIRECT   /* the same, but the frame ends at a word on the stack plus an offset */
};

enum {
	MAX_SAVES = 12
};

/* No padding, and zero where unused: it is compared as bytes. */
struct rule {
	int32_t cfa_offset;
	uint8_t kind, cfa_register;
	uint8_t save_count;
	bool may_be_outermost; /* it is, if the result fails the check */
	struct {
		uint16_t number;
		int16_t slot; /* in words from the frame's end */
	} saves[MAX_SAVES];
	int32_t pointer_offset; /* where that word is, from the register */
};
