/*
 * Keeps what unwinding needs of .gopclntab, which is a small part of it: how far the stack pointer is, at each
 * instruction, below where it was at the function's entry.
 */
#pragma once

#include "src/base/vector.h"
#include "symbols/code/rule.h"
#include "symbols/go/table.h"

struct sp_delta {
	uint32_t offset; /* from `start`; the row holds until the next one */
	uint32_t bytes : 30;
	uint32_t is_known : 1, writes_sp : 1;
};

/* A zeroed struct describes no code. */
struct sp_deltas {
	uint64_t start;
	bool is_before_1_21;
	bool has_callbacks; /* it has functions that C may call */
	VECTOR(struct sp_delta) rows;
};

void sp_deltas_init(struct sp_deltas *deltas, const struct go_table *table);
void sp_deltas_deinit(struct sp_deltas *deltas);

/* Returns a rule of kind RULE_GO or RULE_GO_SWITCH, or RULE_NONE outside Go's functions. */
struct rule sp_deltas_rule(const struct sp_deltas *deltas, uint64_t address);
