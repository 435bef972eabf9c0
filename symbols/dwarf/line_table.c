#include "symbols/dwarf/line_table.h"

#include <dwarf.h>

enum {
	MAX_ROWS = 1 << 24
};

struct program {
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
	struct cursor code;
};

struct state {
	uint64_t address, file, line;
	struct line_row open; /* the last row of the sequence, whose end has yet to come */
	bool has_begun, is_dropped;
};

static bool read_header(struct cursor bytes, struct program *program)
{
	const uint32_t length = cursor_u32(&bytes);
	const bool is_64_bit = length == UINT32_MAX;
	struct cursor unit = cursor_split(&bytes, is_64_bit ? cursor_u64(&bytes) : length);
	const uint16_t version = cursor_u16(&unit);

	cursor_take(&unit, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */

	struct cursor header = cursor_split(&unit, is_64_bit ? cursor_u64(&unit) : cursor_u32(&unit));
	program->instruction_size = cursor_u8(&header);
	cursor_take(&header, version >= 4 ? 2 : 1); /* operations in an instruction, and whether rows are statements */
	program->line_base = (int8_t)cursor_u8(&header);
	program->line_range = cursor_u8(&header);
	program->opcode_base = cursor_u8(&header);
	program->operand_counts = cursor_take(&header, program->opcode_base - 1U);
	program->code = unit;
	return !header.failed && program->line_range;
}

/* Linkers put what they drop at 0 or 1, or at the end of all addresses. */
static void add_row(line_table *table, struct state *state)
{
	if (!state->has_begun)
		state->is_dropped =
			state->address <= 1 || state->address >= UINT64_MAX - 1 || state->address == UINT32_MAX;
	else if (!state->is_dropped && state->open.start < state->address && table->count < MAX_ROWS)
		vector_push(table,
		            (struct line_row){ state->open.start, state->address, state->open.file, state->open.line });
	state->open = (struct line_row){ state->address, 0, (uint32_t)state->file, (uint32_t)state->line };
	state->has_begun = true;
}

static void run_extended(line_table *table, struct state *state, struct cursor operation)
{
	const uint8_t opcode = cursor_u8(&operation);

	if (opcode == DW_LNE_set_address)
		state->address = operation.left == sizeof(uint32_t) ? cursor_u32(&operation) : cursor_u64(&operation);
	if (opcode != DW_LNE_end_sequence)
		return;
	add_row(table, state);
	*state = (struct state){ .file = 1, .line = 1 };
}

static void run_standard(line_table *table, struct state *state, struct program *program, uint8_t opcode)
{
	switch (opcode) {
	case DW_LNS_copy:
		add_row(table, state);
		break;
	case DW_LNS_advance_pc:
		state->address += cursor_leb128(&program->code, false) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		state->line += cursor_leb128(&program->code, true);
		break;
	case DW_LNS_set_file:
		state->file = cursor_leb128(&program->code, false);
		break;
	case DW_LNS_const_add_pc:
		state->address += (uint64_t)((UINT8_MAX - program->opcode_base) / program->line_range) *
		                  program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		state->address += cursor_u16(&program->code);
		break;
	default:
		for (uint8_t i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_leb128(&program->code, false);
	}
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct line_row *)a)->start, ((const struct line_row *)b)->start);
}

void line_table_read(line_table *table, struct cursor bytes)
{
	struct state state = { .file = 1, .line = 1 };
	struct program program;

	table->count = 0;
	if (!read_header(bytes, &program))
		return;
	while (program.code.left && !program.code.failed) {
		const uint8_t opcode = cursor_u8(&program.code);

		if (!opcode) {
			run_extended(table, &state, cursor_split(&program.code, cursor_leb128(&program.code, false)));
		} else if (opcode < program.opcode_base) {
			run_standard(table, &state, &program, opcode);
		} else {
			const int32_t special = opcode - program.opcode_base;

			state.address += (uint64_t)(special / program.line_range) * program.instruction_size;
			state.line += (uint64_t)(int64_t)(program.line_base + special % program.line_range);
			add_row(table, &state);
		}
	}
	vector_sort(table, compare_rows);
}

const struct line_row *line_table_find(const line_table *table, uint64_t address)
{
	const size_t after = vector_upper_bound(table, start, address);

	return after && address < table->items[after - 1].end ? &table->items[after - 1] : NULL;
}
