/*
 * The call frame information of one file, which says how to get from a function to its caller. A parser compiles it
 * into these flat tables (cfi_compile.h), so the collector needs neither the file nor libdw.
 */
#pragma once

#include "symbols/code/rule.h"
#include "symbols/dwarf/cfi_expression.h"
#include "symbols/go/sp_deltas.h"

/* The rows from `first_row` to that of the next block start within 64 KiB of `start`. */
struct cfi_block {
	uint64_t start, first_row;
};

/* A row holds until the next one. */
struct cfi_row {
	uint16_t offset, rule;
};

/*
 * A general rule is a program in `ops`. Each of its expressions is followed by one of these operations, the CFA's
 * first. They are numbers that DWARF leaves to vendors.
 */
enum {
	CFI_OP_SET_CFA = 0xfd,
	CFI_OP_SET_SIGNAL_CFA, /* the caller was stopped by a signal */
	CFI_OP_SET_REGISTER,
	MAX_RULE_OPS = 1024
};

/* A zeroed struct describes no code. */
struct cfi {
	enum machine machine;
	VECTOR(struct cfi_block) blocks;
	VECTOR(struct cfi_row) rows;
	VECTOR(struct rule)
	rules; /* a general one has its first op in `cfa_offset`, and their count in `pointer_offset` */
	VECTOR(struct cfi_op) ops;
	struct sp_deltas go;
	uint64_t entry;
	bool is_unknown_go; /* a Go program whose .gopclntab cannot be read */
};

/* Frees the struct too, which may be NULL. */
void cfi_destroy(struct cfi *cfi);

/* Whether the functions below can use these tables without reading outside them. */
bool cfi_is_valid(const struct cfi *cfi);

/* Returns the rule at an address. All addresses here are those that the file's symbols use. */
struct rule cfi_rule(const struct cfi *cfi, uint64_t address, enum machine machine);

/* Sets the registers, except the pc, to the caller's. Sets `was_interrupted` if a signal stopped that caller. */
MUST_CHECK bool cfi_step(const struct cfi *cfi, uint64_t address, struct registers *registers, struct stack_copy *copy,
                         bool *was_interrupted);

/* Whether the address is among the first instructions of the program. */
bool cfi_is_entry(const struct cfi *cfi, uint64_t address);

/* Returns the rule that .gopclntab has for an address, or one of kind RULE_NONE. */
struct rule cfi_go_rule(const struct cfi *cfi, uint64_t address);

bool cfi_is_go_before_1_21(const struct cfi *cfi);
bool cfi_has_go_callbacks(const struct cfi *cfi);

/* Whether the file is a Go program without such rules. Its functions that call another have frame pointers. */
bool cfi_has_frame_pointers(const struct cfi *cfi);
