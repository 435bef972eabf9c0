#include "symbols/code/x86_effects.h"

#include "config.h"

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>

#define MAX_OFFSET (INT64_C(1) << 30)

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	int32_t word_size;
};

static const struct x86_value unknown = { .base = X86_UNKNOWN };

struct x86_state x86_origin(void)
{
	struct x86_state state = { .stored_sp = unknown };

	for (uint32_t number = 0; number < X86_REGISTERS; number++)
		state.registers[number].base = (uint8_t)number;
	return state;
}

static bool are_equal(struct x86_value a, struct x86_value b)
{
	return a.base == b.base && a.is_loaded == b.is_loaded && a.offset == b.offset;
}

bool x86_merge(struct x86_state *into, const struct x86_state *other)
{
	const bool has_same_stored_sp = are_equal(into->stored_sp, other->stored_sp);
	bool has_changed = into->has_cleared_fp && !other->has_cleared_fp;

	into->has_cleared_fp &= other->has_cleared_fp;
	for (size_t i = 0; i < X86_REGISTERS; i++) {
		const struct x86_value value = into->registers[i];
		const bool agrees =
			are_equal(value, other->registers[i]) && (value.base != X86_STORED_SP || has_same_stored_sp);

		if (value.base != X86_UNKNOWN && !agrees) {
			into->registers[i] = unknown;
			has_changed = true;
		}
		if (into->saved_at[i] && into->saved_at[i] != other->saved_at[i]) {
			into->saved_at[i] = 0;
			has_changed = true;
		}
	}
	return has_changed;
}

static struct x86_value plus(struct x86_value value, int64_t offset)
{
	if (value.base == X86_UNKNOWN || value.is_loaded || offset < -MAX_OFFSET || offset > MAX_OFFSET ||
	    llabs(value.offset + offset) > MAX_OFFSET)
		return unknown;
	value.offset += (int32_t)offset;
	return value;
}

static struct x86_value word_at(struct x86_value address)
{
	address.is_loaded = address.base != X86_UNKNOWN;
	return address;
}

/* Returns the number of the general register that `name` is or is part of, and X86_UNKNOWN for any other register. */
static uint8_t number_of(const struct decoded *decoded, ZydisRegister name)
{
	const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(decoded->instruction.machine_mode, name);
	const ZydisRegisterClass class = ZydisRegisterGetClass(whole);
	const uint8_t number = (uint8_t)ZydisRegisterGetId(whole);

	return (class == ZYDIS_REGCLASS_GPR64 || class == ZYDIS_REGCLASS_GPR32) && number < X86_REGISTERS ? number
	                                                                                                  : X86_UNKNOWN;
}

static uint8_t whole_register(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 8 * decoded->word_size
	               ? number_of(decoded, operand->reg.value)
	               : X86_UNKNOWN;
}

static struct x86_value address_of(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                                   const struct x86_state *state)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return unknown;

	const uint8_t base = number_of(decoded, operand->mem.base);
	return base == X86_UNKNOWN ? unknown : plus(state->registers[base], operand->mem.disp.value);
}

/* Code that aligns its stack may keep the old pointer on it. */
static void assign(struct x86_state *state, uint8_t number, struct x86_value value)
{
	if (number == X86_SP && value.is_loaded) {
		const bool is_first = state->stored_sp.base == X86_UNKNOWN;

		state->stored_sp = is_first ? value : state->stored_sp;
		value = is_first ? (struct x86_value){ .base = X86_STORED_SP } : unknown;
	}
	if (number != X86_UNKNOWN)
		state->registers[number] = value;
}

static void store(struct x86_state *state, struct x86_value address, uint8_t number)
{
	if (number != X86_UNKNOWN && !state->saved_at[number] && address.base == X86_SP && address.offset < 0 &&
	    are_equal(state->registers[number], (struct x86_value){ .base = number }))
		state->saved_at[number] = address.offset;
}

static void push(const struct decoded *decoded, struct x86_state *state, uint8_t number)
{
	state->registers[X86_SP] = plus(state->registers[X86_SP], -decoded->word_size);
	store(state, state->registers[X86_SP], number);
}

static void pop(const struct decoded *decoded, struct x86_state *state, uint8_t number)
{
	const struct x86_value word = word_at(plus(state->registers[X86_SP], 0));

	state->registers[X86_SP] = plus(state->registers[X86_SP], decoded->word_size);
	assign(state, number, word);
}

/*
 * Applies a move, stack or arithmetic instruction. Returns false if the caller must forget the registers that it
 * writes.
 */
static bool follow_data(const struct decoded *decoded, struct x86_state *state)
{
	const ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	const ZydisDecodedOperand *const first = decoded->operands, *const second = first + 1;
	const uint8_t count = decoded->instruction.operand_count_visible;
	const uint8_t to = count > 0 ? whole_register(decoded, first) : X86_UNKNOWN;
	const uint8_t from = count > 1 ? whole_register(decoded, second) : X86_UNKNOWN;

	switch (mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		push(decoded, state, to);
		return decoded->instruction.operand_width != 16;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		pop(decoded, state, to);
		return decoded->instruction.operand_width != 16;
	case ZYDIS_MNEMONIC_LEAVE:
		assign(state, X86_SP, state->registers[X86_FP]);
		pop(decoded, state, X86_FP);
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (to == X86_UNKNOWN || second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		assign(state, to,
		       plus(state->registers[to],
		            mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s : -second->imm.value.s));
		return true;
	case ZYDIS_MNEMONIC_LEA:
		assign(state, to, address_of(decoded, second, state));
		return to != X86_UNKNOWN;
	case ZYDIS_MNEMONIC_MOV:
		store(state, address_of(decoded, first, state), from);
		assign(state, to,
		       from != X86_UNKNOWN ? state->registers[from] : word_at(address_of(decoded, second, state)));
		return to != X86_UNKNOWN;
	case ZYDIS_MNEMONIC_XOR:
		state->has_cleared_fp |= first->type == ZYDIS_OPERAND_TYPE_REGISTER && second->type == first->type &&
		                         first->reg.value == second->reg.value &&
		                         number_of(decoded, first->reg.value) == X86_FP && !state->saved_at[X86_FP];
		return false;
	default:
		return false;
	}
}

static void forget_written(const struct decoded *decoded, struct x86_state *state)
{
	for (const ZydisDecodedOperand *operand = decoded->operands;
	     operand < decoded->operands + decoded->instruction.operand_count; operand++)
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			assign(state, number_of(decoded, operand->reg.value), unknown);
}

static enum x86_flow flow_of(const struct decoded *decoded)
{
	const ZydisDecodedOperand *const first = decoded->operands;
	const ZydisMnemonic mnemonic = decoded->instruction.mnemonic;

	if (mnemonic == ZYDIS_MNEMONIC_HLT)
		return X86_HALT;
	if (mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_INT3)
		return X86_UNFOLLOWABLE;
	switch (decoded->instruction.meta.category) {
	case ZYDIS_CATEGORY_RET:
		return X86_RETURN;
	case ZYDIS_CATEGORY_CALL:
		return X86_CALL;
	case ZYDIS_CATEGORY_COND_BR:
		return first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? X86_BRANCH : X86_NEXT;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? X86_JUMP
		       : first->type == ZYDIS_OPERAND_TYPE_MEMORY && first->mem.base == ZYDIS_REGISTER_RIP
		               ? X86_RETURN
		               : X86_UNFOLLOWABLE;
	default:
		return X86_NEXT;
	}
}

struct x86_step x86_execute(struct code_reader *reader, uint64_t offset, struct x86_state *state)
{
	const bool is_64 = reader->machine == MACHINE_X86_64;
	struct decoded decoded;
	uint8_t bytes[CODE_WINDOW];
	ZydisDecoder decoder;

	decoded.word_size = machine_info(reader->machine).word_size;
	ZydisDecoderInit(&decoder, is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
	                 is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (!code_read(reader, offset, bytes) ||
	    !ZYAN_SUCCESS(
		    ZydisDecoderDecodeFull(&decoder, bytes, sizeof(bytes), &decoded.instruction, decoded.operands)))
		return (struct x86_step){ X86_UNFOLLOWABLE, offset, 0 };

	struct x86_step step = { flow_of(&decoded), offset + decoded.instruction.length, 0 };
	if (step.flow != X86_NEXT && decoded.instruction.operand_count_visible &&
	    decoded.operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		step.target = step.next + decoded.operands->imm.value.u;

	/* A call of the next instruction only gets its address. */
	if (step.flow == X86_CALL && step.target == step.next) {
		push(&decoded, state, X86_UNKNOWN);
		step.flow = X86_NEXT;
	} else if (step.flow == X86_CALL) {
		for (uint32_t number = 0; number < X86_REGISTERS; number++)
			if (number != X86_SP && !x86_is_preserved(reader->machine, number))
				state->registers[number] = unknown;
	} else if (step.flow != X86_RETURN && !follow_data(&decoded, state)) {
		forget_written(&decoded, state);
	}
	return step;
}
#endif
