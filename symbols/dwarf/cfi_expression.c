#include "symbols/dwarf/cfi_expression.h"

#include <dwarf.h>

enum {
	MAX_OPERANDS = 16,
	WORD_BITS = 64
};

struct operands {
	uint64_t values[MAX_OPERANDS];
	size_t count;
};

static bool push(struct operands *operands, uint64_t value)
{
	if (operands->count == MAX_OPERANDS)
		return false;
	operands->values[operands->count++] = value;
	return true;
}

static bool push_register(const struct cfi_context *context, struct operands *operands, uint64_t number,
                          uint64_t offset)
{
	const struct registers *const registers = context->registers;

	/* x86 has no link register: that number is the pc's. */
	if (registers->machine != MACHINE_ARM64 && number == machine_info(registers->machine).link)
		return push(operands, registers->pc + offset);
	return number < MAX_REGISTERS && push(operands, registers->values[number] + offset);
}

static bool combine(uint64_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left = right < WORD_BITS ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

static bool apply(const struct cfi_context *context, struct operands *operands, const struct cfi_op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(operands, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(operands, op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(context, operands, op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return push_register(context, operands, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
	if (op->atom == DW_OP_call_frame_cfa)
		return push(operands, context->cfa);
	if (!operands->count)
		return false;

	uint64_t *const top = &operands->values[operands->count - 1];
	switch (op->atom) {
	case DW_OP_stack_value:
		return true;
	case DW_OP_plus_uconst:
		*top += op->number;
		return true;
	case DW_OP_deref:
		return stack_read(context->copy, *top, top);
	case DW_OP_dup:
		return push(operands, *top);
	default:
		return --operands->count && combine(op->atom, top - 1, *top);
	}
}

bool cfi_evaluate(const struct cfi_context *context, const struct cfi_op *ops, size_t count, bool is_location,
                  uint64_t *value)
{
	struct operands operands = { 0 };

	for (size_t i = 0; i < count; i++)
		if (!apply(context, &operands, &ops[i]))
			return false;
	if (!operands.count)
		return false;

	const uint64_t result = operands.values[operands.count - 1];
	if (is_location && ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
		return stack_read(context->copy, result, value);
	*value = result;
	return true;
}
