#include "symbols/elf/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "src/base/cursor.h"
#include "src/base/map.h"

enum {
	FORMAT_MASK = 0x0f,
	RELATION_MASK = 0xf0,
	PRIMARY_MASK = 0xc0, /* of an instruction that has its first operand in its other bits */
	MAX_RULE_REGISTER = 1023,
	MAX_REMEMBERED_STATES = 1024
};

struct cie_info {
	Dwarf_Off offset;
	uint8_t encoding;
	bool has_data; /* each FDE has augmentation data before its instructions */
};

/* Reads a number in one of the DW_EH_PE formats. */
static uint64_t read_number(struct cursor *cursor, uint8_t encoding, bool is_64_bit)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
	case DW_EH_PE_uleb128:
		return cursor_leb128(cursor, false);
	case DW_EH_PE_sleb128:
		return cursor_leb128(cursor, true);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)cursor_s32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->failed = true;
		return 0;
	}
}

/* Returns how the FDEs of this CIE encode their addresses, or DW_EH_PE_omit if that cannot be told. */
static uint8_t address_encoding(const Dwarf_CIE *common, bool is_64_bit)
{
	struct cursor data = cursor_over(common->augmentation_data, common->augmentation_data_size);

	for (const char *letter = common->augmentation; *letter && !data.failed; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'P')
			read_number(&data, cursor_u8(&data), is_64_bit);
		else if (!strchr("zSBG", *letter))
			return DW_EH_PE_omit;
	}
	return data.failed ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

/* `field_address` is the address of the entry's first field. */
static void add_function(const Dwarf_FDE *entry, uint8_t encoding, uint64_t field_address, bool is_64_bit,
                         struct symtab *table)
{
	struct cursor fields = cursor_over(entry->start, (size_t)(entry->end - entry->start));
	struct symbol_source function = { .start = read_number(&fields, encoding, is_64_bit) };

	function.size = read_number(&fields, encoding, is_64_bit);
	if ((encoding & RELATION_MASK) == DW_EH_PE_pcrel)
		function.start += field_address;
	else if (encoding & RELATION_MASK)
		return;
	if (!is_64_bit)
		function.start &= UINT32_MAX;
	if (!fields.failed)
		symtab_add(table, &function);
}

void eh_frame_add_functions(Elf *elf, Elf_Data *data, uint64_t address, struct symtab *table)
{
	const unsigned char *const ident = (const unsigned char *)elf_getident(elf, NULL);
	const bool is_64_bit = gelf_getclass(elf) == ELFCLASS64;
	Dwarf_CFI_Entry entry;
	struct map cies;

	if (!ident || !data || !data->d_buf)
		return;
	map_init(&cies, sizeof(Dwarf_Off), sizeof(struct cie_info));
	for (Dwarf_Off offset = 0, next; dwarf_next_cfi(ident, data, true, offset, &next, &entry) == 0; offset = next) {
		struct cie_info *common;

		if (dwarf_cfi_cie_p(&entry)) {
			common = map_insert(&cies, &offset, NULL);
			common->encoding = address_encoding(&entry.cie, is_64_bit);
		} else if ((common = map_find(&cies, &entry.fde.CIE_pointer))) {
			const uint64_t field_address =
				address + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);

			add_function(&entry.fde, common->encoding, field_address, is_64_bit, table);
		}
	}
	map_deinit(&cies);
}

/*
 * The operands of each instruction, one letter each: r is a register that gets a rule, n any other LEB128 number, b a
 * block, a an address, and a digit that many bytes. NULL means none.
 */
static const char *const operands_of[] = {
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

static bool is_program_within_limits(struct cursor program, uint8_t encoding, bool is_64_bit)
{
	for (uint32_t remembered = 0; program.left;) {
		const uint8_t code = cursor_u8(&program);
		const char *operand = (code & PRIMARY_MASK) == DW_CFA_offset ? "n"
		                      : code < ARRAY_SIZE(operands_of)       ? operands_of[code]
		                                                             : NULL;

		remembered += code == DW_CFA_remember_state;
		remembered -= code == DW_CFA_restore_state && remembered;
		if (remembered > MAX_REMEMBERED_STATES)
			return false;
		for (; operand && *operand; operand++) {
			const uint64_t number = *operand == 'a'   ? read_number(&program, encoding, is_64_bit)
			                        : *operand <= '8' ? (uint64_t)(*operand - '0')
			                                          : cursor_leb128(&program, false);

			if ((*operand == 'r' && number > MAX_RULE_REGISTER) || (program.failed && program.left))
				return false;
			if (*operand == 'b' || *operand <= '8')
				cursor_take(&program, (size_t)MIN(number, SIZE_MAX));
		}
	}
	return true;
}

static bool is_fde_within_limits(const Dwarf_FDE *entry, const struct cie_info *common, bool is_64_bit)
{
	struct cursor fields = cursor_over(entry->start, (size_t)(entry->end - entry->start));

	read_number(&fields, common->encoding, is_64_bit);
	read_number(&fields, common->encoding, is_64_bit);

	const uint64_t data_size = common->has_data ? cursor_leb128(&fields, false) : 0;
	cursor_take(&fields, (size_t)MIN(data_size, SIZE_MAX));
	return fields.failed || is_program_within_limits(fields, common->encoding, is_64_bit);
}

bool eh_frame_is_within_limits(Elf *elf, Elf_Scn *section, bool is_eh_frame)
{
	const unsigned char *const ident = (const unsigned char *)elf_getident(elf, NULL);
	const bool is_64_bit = gelf_getclass(elf) == ELFCLASS64;
	Elf_Data *const data = is_eh_frame ? elf_rawdata(section, NULL) : elf_getdata(section, NULL);
	Dwarf_CFI_Entry entry;
	struct map cies;
	bool ok = true;

	if (!ident || !data || !data->d_buf)
		return true;
	map_init(&cies, sizeof(Dwarf_Off), sizeof(struct cie_info));

	/* Like libdw, the loop goes on after a damaged entry whose length is known. */
	for (Dwarf_Off offset = 0, next = 0; ok && offset<data->d_size; offset = next> offset ? next : data->d_size) {
		const Dwarf_CIE *const cie = &entry.cie;
		struct cie_info *common;

		if (dwarf_next_cfi(ident, data, is_eh_frame, offset, &next, &entry))
			continue;
		if (dwarf_cfi_cie_p(&entry)) {
			common = map_insert(&cies, &offset, NULL);
			*common = (struct cie_info){ offset, address_encoding(cie, is_64_bit),
				                     *cie->augmentation == 'z' };
			ok = is_program_within_limits(
				cursor_over(cie->initial_instructions,
			                    (size_t)(cie->initial_instructions_end - cie->initial_instructions)),
				common->encoding, is_64_bit);
		} else if ((common = map_find(&cies, &entry.fde.CIE_pointer))) {
			ok = is_fde_within_limits(&entry.fde, common, is_64_bit);
		}
	}
	map_deinit(&cies);
	return ok;
}
