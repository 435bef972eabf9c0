/* Evaluates the DWARF expressions of call frame information: those of PLT stubs, signal frames and realigned stacks. */
#pragma once

#include "src/base/registers.h"
#include "src/base/util.h"
#include "symbols/dwarf/stack_copy.h"

/* A DW_OP and its operands. */
struct cfi_op {
	uint64_t atom, number, number2;
};

struct cfi_context {
	const struct registers *registers;
	struct stack_copy *copy;
	uint64_t cfa;
};

/*
 * With `is_location`, the expression gives the address of the value. Branches are refused, so no expression can loop.
 */
MUST_CHECK bool cfi_evaluate(const struct cfi_context *context, const struct cfi_op *ops, size_t count,
                             bool is_location, uint64_t *value);
