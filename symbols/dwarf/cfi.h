/*
 * The call frame information of one file, which says how to get from a function to its caller. A worker reads all of
 * it into memory and hands it over, so that its later owner, the collector, never touches the file.
 */
#pragma once

#include <string.h>

#include "src/base/registers.h"
#include "src/base/util.h"
#include "symbols/find/debug_search.h"

/* A piece of a thread's stack. */
struct stack_copy {
	const uint8_t *bytes;
	uint64_t address, size;
	uint8_t word_size;
	uint64_t missed; /* the last address that was wanted and is not in it; 0 for none */
};

static inline bool stack_read(struct stack_copy *copy, uint64_t address, uint64_t *word)
{
	const uint64_t offset = address - copy->address;
	uint32_t narrow;

	if (offset >= copy->size || copy->size - offset < copy->word_size) {
		copy->missed = address;
		return false;
	}
	if (copy->word_size == sizeof(*word)) {
		memcpy(word, copy->bytes + offset, sizeof(*word));
		return true;
	}
	memcpy(&narrow, copy->bytes + offset, sizeof(narrow));
	*word = narrow;
	return true;
}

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

struct cfi;

/* Worker. From .eh_frame, and from .debug_frame in the file or its debug file. NULL if it is no ELF file. */
struct cfi *cfi_open(int fd, const struct debug_search *search);
void cfi_close(struct cfi *cfi);

/* Addresses are those that the file's symbols use. */
struct rule cfi_rule(const struct cfi *cfi, uint64_t address, enum machine machine);

/* Makes the registers the caller's, but for the pc. `was_interrupted` says whether a signal stopped that caller. */
MUST_CHECK bool cfi_step(const struct cfi *cfi, uint64_t address, struct registers *registers, struct stack_copy *copy,
                         bool *was_interrupted);

/* Whether the address is among the first instructions of the program. */
bool cfi_is_entry(const struct cfi *cfi, uint64_t address);

/* Whether its compiler gives a frame pointer to every function that calls another, as Go's does. */
bool cfi_has_frame_pointers(const struct cfi *cfi);
