#include "symbols/dwarf/cfi_program.h"

#include <dwarf.h>

enum {
	PRIMARY_MASK = 0xc0, /* of an instruction that has its first operand in its other bits */
	MAX_REMEMBERED_STATES = 1024
};

struct machine_state {
	const struct frame_description *entry;
	struct cursor code;
	struct cfi_state state;
	const struct cfi_state *initial;
	VECTOR(struct cfi_state) remembered;
	struct cfi_location ignored; /* stands for the registers that no unwinder needs */
};

static uint64_t read_unsigned(struct machine_state *machine)
{
	return cursor_leb128(&machine->code, false);
}

static int64_t read_factored(struct machine_state *machine, bool is_signed)
{
	return (int64_t)(cursor_leb128(&machine->code, is_signed) * (uint64_t)machine->entry->data_alignment);
}

static uint32_t read_register(struct machine_state *machine)
{
	const uint64_t number = read_unsigned(machine);

	return (uint32_t)MIN(number, UINT32_MAX);
}

static struct cfi_location read_expression(struct machine_state *machine, bool is_value)
{
	const uint32_t size = read_register(machine);

	return (struct cfi_location){ is_value ? LOCATION_IS_EXPRESSION : LOCATION_AT_EXPRESSION, size, 0,
		                      cursor_take(&machine->code, size) };
}

/* Returns false if the code is not that of an instruction which gives one register a rule. */
static bool set_register(struct machine_state *machine, uint8_t code, uint32_t number)
{
	struct cfi_location *const location =
		number < MAX_REGISTERS ? &machine->state.registers[number] : &machine->ignored;

	machine->state.mentioned |= number < MAX_REGISTERS ? BIT(number) : 0;
	if (code == DW_CFA_offset_extended || code == DW_CFA_offset_extended_sf ||
	    code == DW_CFA_GNU_negative_offset_extended) {
		const uint64_t offset = (uint64_t)read_factored(machine, code == DW_CFA_offset_extended_sf);

		*location = (struct cfi_location){
			.kind = LOCATION_AT_OFFSET,
			.offset = (int64_t)(code == DW_CFA_GNU_negative_offset_extended ? -offset : offset)
		};
	} else if (code == DW_CFA_val_offset || code == DW_CFA_val_offset_sf) {
		*location = (struct cfi_location){ .kind = LOCATION_IS_OFFSET,
			                           .offset = read_factored(machine, code == DW_CFA_val_offset_sf) };
	} else if (code == DW_CFA_restore_extended) {
		*location = machine->initial && number < MAX_REGISTERS ? machine->initial->registers[number]
		                                                       : (struct cfi_location){ 0 };
	} else if (code == DW_CFA_undefined || code == DW_CFA_same_value) {
		*location = (struct cfi_location){ .kind = code == DW_CFA_undefined ? LOCATION_UNDEFINED
			                                                            : LOCATION_UNCHANGED };
	} else if (code == DW_CFA_register) {
		*location = (struct cfi_location){ .kind = LOCATION_REGISTER, .number = read_register(machine) };
	} else if (code == DW_CFA_expression || code == DW_CFA_val_expression) {
		*location = read_expression(machine, code == DW_CFA_val_expression);
	} else {
		return false;
	}
	return true;
}

/* Runs an instruction that does not advance the address. Returns false if it cannot. */
static bool change_state(struct machine_state *machine, uint8_t code)
{
	struct cfi_location *const cfa = &machine->state.cfa;

	if ((code & PRIMARY_MASK) == DW_CFA_offset || (code & PRIMARY_MASK) == DW_CFA_restore)
		return set_register(machine,
		                    (code & PRIMARY_MASK) == DW_CFA_offset ? DW_CFA_offset_extended
		                                                           : DW_CFA_restore_extended,
		                    code & ~(uint32_t)PRIMARY_MASK);
	switch (code) {
	case DW_CFA_nop:
	case DW_CFA_GNU_window_save: /* on arm64 it tells that the return address is signed */
		return true;
	case DW_CFA_GNU_args_size:
		read_unsigned(machine);
		return true;
	case DW_CFA_remember_state:
		vector_push(&machine->remembered, machine->state);
		return machine->remembered.count <= MAX_REMEMBERED_STATES;
	case DW_CFA_restore_state:
		if (!machine->remembered.count)
			return false;
		machine->state = machine->remembered.items[--machine->remembered.count];
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		*cfa = (struct cfi_location){ .kind = LOCATION_REGISTER, .number = read_register(machine) };
		cfa->offset = code == DW_CFA_def_cfa ? (int64_t)read_unsigned(machine) : read_factored(machine, true);
		return true;
	case DW_CFA_def_cfa_register:
		cfa->number = read_register(machine);
		return cfa->kind == LOCATION_REGISTER;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		cfa->offset =
			code == DW_CFA_def_cfa_offset ? (int64_t)read_unsigned(machine) : read_factored(machine, true);
		return cfa->kind == LOCATION_REGISTER;
	case DW_CFA_def_cfa_expression:
		*cfa = read_expression(machine, true);
		return true;
	default:
		return set_register(machine, code, read_register(machine));
	}
}

/* Returns false unless the code is that of an instruction which advances the address. */
static bool read_advance(struct cursor *cursor, uint8_t code, uint64_t *delta)
{
	*delta = (code & PRIMARY_MASK) == DW_CFA_advance_loc ? code & ~(uint64_t)PRIMARY_MASK
	         : code == DW_CFA_advance_loc1               ? cursor_u8(cursor)
	         : code == DW_CFA_advance_loc2               ? cursor_u16(cursor)
	         : code == DW_CFA_advance_loc4               ? cursor_u32(cursor)
	                                                     : UINT64_MAX;
	return *delta != UINT64_MAX;
}

uint64_t cfi_program_run(const struct frame_description *entry, cfi_state_visitor *visit, void *context)
{
	struct machine_state machine = { .entry = entry, .code = entry->initial_instructions };
	uint64_t offset = 0, delta;
	bool ok = true;

	while (ok && machine.code.left)
		ok = change_state(&machine, cursor_u8(&machine.code)) && !machine.code.failed;

	const struct cfi_state initial = machine.state;
	machine.initial = &initial;
	machine.code = entry->instructions;
	while (ok && machine.code.left && offset < entry->size) {
		const uint8_t code = cursor_u8(&machine.code);

		if (!read_advance(&machine.code, code, &delta)) {
			ok = change_state(&machine, code) && !machine.code.failed;
		} else if (delta && entry->code_alignment) {
			visit(context, entry->start + offset, &machine.state);
			offset += MIN(delta * entry->code_alignment, entry->size - offset);
		}
	}
	if (ok && offset < entry->size)
		visit(context, entry->start + offset, &machine.state);
	vector_deinit(&machine.remembered);
	return entry->start + (ok ? entry->size : offset);
}
