/*
 * An unwinding rule says how to get from the registers at one address of a function to those of its caller. As in
 * DWARF, the CFA (canonical frame address) is where the frame ends: the caller's stack pointer.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum rule_kind {
	RULE_NONE,      /* nothing describes the address */
	RULE_PLAIN,     /* the CFA is a register plus an offset, and registers are saved at fixed offsets */
	RULE_GENERAL,   /* cfi_step has to evaluate the rule each time */
	RULE_OUTERMOST, /* the function has no caller */
	RULE_SIGRETURN, /* a signal trampoline that nothing describes: arm64's, or musl's */
	RULE_DERIVED,   /* a plain rule that was derived from instructions, so its result must be checked */
	RULE_INDIRECT,  /* derived too, but the CFA is a word on the stack plus an offset */
	RULE_GO,        /* `cfa_offset` is how far a Go function has moved the stack pointer */
	RULE_GO_SWITCH  /* the same, in a function that may also have set it to another stack */
};

enum {
	MAX_SAVES = 12
};

/* Rules are compared as bytes, so the struct has no padding and unused members are zero. */
struct rule {
	int32_t cfa_offset;
	uint8_t kind, cfa_register;
	uint8_t save_count;
	bool may_be_outermost; /* if the result fails the check, the frame is the outermost */
	struct {
		uint16_t number;
		int16_t slot; /* in words from the CFA */
	} saves[MAX_SAVES];
	int32_t pointer_offset; /* for RULE_INDIRECT: the offset of the word from `cfa_register` */
};

static inline bool rule_is_go(const struct rule *rule)
{
	return rule->kind == RULE_GO || rule->kind == RULE_GO_SWITCH;
}
