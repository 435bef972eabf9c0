/* Runs the instructions of a frame description entry, which give the rules for each stretch of its function. */
#pragma once

#include "src/base/registers.h"
#include "symbols/elf/eh_frame.h"

/* Where a register of the caller is, or how the CFA is computed. */
struct cfi_location {
	enum {
		LOCATION_UNCHANGED,
		LOCATION_UNDEFINED,
		LOCATION_AT_OFFSET, /* saved at the CFA plus `offset` */
		LOCATION_IS_OFFSET, /* the CFA plus `offset` */
		LOCATION_REGISTER,  /* register `number` plus `offset` */
		LOCATION_AT_EXPRESSION,
		LOCATION_IS_EXPRESSION
	} kind;
	uint32_t number; /* for an expression: its size */
	int64_t offset;
	const uint8_t *expression;
};

struct cfi_state {
	struct cfi_location cfa, registers[MAX_REGISTERS];
	uint32_t mentioned; /* a mask of registers, outside which all are LOCATION_UNCHANGED */
};

/* The state holds from `address` until the next call's. */
typedef void cfi_state_visitor(void *context, uint64_t address, const struct cfi_state *state);

/* Returns the address from which the instructions could not be followed, or else the end of the function. */
uint64_t cfi_program_run(const struct frame_description *entry, cfi_state_visitor *visit, void *context);
