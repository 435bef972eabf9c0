#include "symbols/dwarf/cfi.h"

enum {
	ENTRY_BYTES = 128
};

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	vector_deinit(&cfi->blocks);
	vector_deinit(&cfi->rows);
	vector_deinit(&cfi->rules);
	vector_deinit(&cfi->ops);
	sp_deltas_deinit(&cfi->go);
	free(cfi);
}

static bool is_valid_rule(const struct cfi *cfi, const struct rule *rule)
{
	uint8_t may_be_outermost;

	memcpy(&may_be_outermost, &rule->may_be_outermost, sizeof(may_be_outermost));
	if (rule->kind > RULE_OUTERMOST || may_be_outermost || rule->cfa_register >= MAX_REGISTERS ||
	    rule->save_count > MAX_SAVES)
		return false;
	for (size_t i = 0; i < rule->save_count; i++)
		if (rule->saves[i].number >= MAX_REGISTERS)
			return false;
	return rule->kind != RULE_GENERAL ||
	       ((uint32_t)rule->pointer_offset <= MAX_RULE_OPS &&
	        (uint64_t)(uint32_t)rule->cfa_offset + (uint32_t)rule->pointer_offset <= cfi->ops.count);
}

bool cfi_is_valid(const struct cfi *cfi)
{
	uint64_t first_row = 0;
	bool is_valid = cfi->machine < MACHINE_COUNT;

	vector_for_each(block, &cfi->blocks) {
		is_valid &= block->first_row >= first_row && block->first_row < cfi->rows.count;
		first_row = block->first_row;
	}
	vector_for_each(row, &cfi->rows)
		is_valid &= row->rule < cfi->rules.count;
	vector_for_each(rule, &cfi->rules)
		is_valid &= is_valid_rule(cfi, rule);
	return is_valid;
}

bool cfi_is_entry(const struct cfi *cfi, uint64_t address)
{
	return cfi->entry && address - cfi->entry < ENTRY_BYTES;
}

bool cfi_has_frame_pointers(const struct cfi *cfi)
{
	return cfi->is_unknown_go;
}

bool cfi_is_go_before_1_21(const struct cfi *cfi)
{
	return cfi->go.is_before_1_21;
}

bool cfi_has_go_callbacks(const struct cfi *cfi)
{
	return cfi->go.has_callbacks;
}

struct rule cfi_go_rule(const struct cfi *cfi, uint64_t address)
{
	return sp_deltas_rule(&cfi->go, address);
}

/* Returns NULL if nothing describes the address. */
static const struct rule *find_rule(const struct cfi *cfi, uint64_t address, enum machine machine)
{
	const size_t after = machine == cfi->machine ? vector_upper_bound(&cfi->blocks, start, address) : 0;

	if (!after)
		return NULL;

	const struct cfi_block *const block = &cfi->blocks.items[after - 1];
	const struct {
		const struct cfi_row *items;
		size_t count;
	} rows = { cfi->rows.items + block->first_row,
		   (size_t)((after < cfi->blocks.count ? block[1].first_row : cfi->rows.count) - block->first_row) };
	const size_t row = vector_upper_bound(&rows, offset, address - block->start);

	return row ? &cfi->rules.items[rows.items[row - 1].rule] : NULL;
}

struct rule cfi_rule(const struct cfi *cfi, uint64_t address, enum machine machine)
{
	const struct rule *const rule = find_rule(cfi, address, machine);

	return rule && rule->kind == RULE_PLAIN ? *rule : (struct rule){ .kind = rule ? rule->kind : RULE_NONE };
}

bool cfi_step(const struct cfi *cfi, uint64_t address, struct registers *registers, struct stack_copy *copy,
              bool *was_interrupted)
{
	const struct machine_info info = machine_info(registers->machine);
	const struct rule *const rule = find_rule(cfi, address, registers->machine);
	const struct registers callee = *registers;
	struct cfi_context context = { &callee, copy, 0 };
	bool has_cfa = false;

	if (!rule || rule->kind != RULE_GENERAL)
		return false;

	const struct cfi_op *const ops = cfi->ops.items + (uint32_t)rule->cfa_offset;
	for (size_t first = 0, end = 0; end < (size_t)rule->pointer_offset; end++) {
		const struct cfi_op *const set = &ops[end];

		if (set->atom < CFI_OP_SET_CFA)
			continue;
		if (set->atom != CFI_OP_SET_REGISTER) {
			*was_interrupted = set->atom == CFI_OP_SET_SIGNAL_CFA;
			has_cfa = cfi_evaluate(&context, ops + first, end - first, false, &context.cfa);
			registers->values[info.sp] = has_cfa ? context.cfa : registers->values[info.sp];
		} else if (!has_cfa || set->number >= MAX_REGISTERS ||
		           /* Only the return address is essential. An epilogue may have restored another register, from
		              below the copy. */
		           (!cfi_evaluate(&context, ops + first, end - first, true, &registers->values[set->number]) &&
		            set->number == info.link)) {
			return false;
		}
		first = end + 1;
	}
	return has_cfa;
}
