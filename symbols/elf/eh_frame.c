#include "symbols/elf/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "src/base/cursor.h"
#include "src/base/map.h"

enum {
	FORMAT_MASK = 0x0f,
	RELATION_MASK = 0xf0
};

/* What a CIE says of all its FDEs. */
struct cie_info {
	Dwarf_Off offset;
	struct frame_description common;
	uint8_t encoding;
	bool has_data; /* each FDE has augmentation data before its instructions */
};

struct frame_section {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address;
	bool is_eh_frame, is_64_bit;
	struct map cies;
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

static const struct cie_info *find_cie(struct frame_section *section, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	bool is_new;
	struct cie_info *const info = map_insert(&section->cies, &offset, &is_new);
	const Dwarf_CIE *const cie = &entry.cie;

	if (!is_new)
		return info;
	info->encoding = DW_EH_PE_omit;
	if (dwarf_next_cfi(section->ident, section->data, section->is_eh_frame, offset, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return info;
	info->encoding = address_encoding(cie, section->is_64_bit);
	info->has_data = *cie->augmentation == 'z';
	info->common = (struct frame_description){
		.initial_instructions = cursor_over(
			cie->initial_instructions, (size_t)(cie->initial_instructions_end - cie->initial_instructions)),
		.code_alignment = cie->code_alignment_factor,
		.data_alignment = cie->data_alignment_factor,
		.return_register = cie->return_address_register,
		.is_signal_frame = strchr(cie->augmentation, 'S'),
	};
	return info;
}

static bool describe(struct frame_section *section, const Dwarf_FDE *entry, struct frame_description *description)
{
	const struct cie_info *const cie = find_cie(section, entry->CIE_pointer);
	struct cursor fields = cursor_over(entry->start, (size_t)(entry->end - entry->start));

	*description = cie->common;
	description->start = read_number(&fields, cie->encoding, section->is_64_bit);
	description->size = read_number(&fields, cie->encoding, section->is_64_bit);
	if ((cie->encoding & RELATION_MASK) == DW_EH_PE_pcrel)
		description->start +=
			section->address + (uint64_t)(entry->start - (const uint8_t *)section->data->d_buf);
	else if (cie->encoding & RELATION_MASK)
		return false;
	if (!section->is_64_bit)
		description->start &= UINT32_MAX;
	cursor_split(&fields, cie->has_data ? cursor_leb128(&fields, false) : 0);
	description->instructions = fields;
	return !fields.failed;
}

/* The loop goes on after a damaged entry whose length is known. */
void eh_frame_for_each(Elf *elf, Elf_Data *data, uint64_t address, bool is_eh_frame, frame_visitor *visit,
                       void *context)
{
	struct frame_section section = { .ident = (const unsigned char *)elf_getident(elf, NULL),
		                         .data = data,
		                         .address = address,
		                         .is_eh_frame = is_eh_frame,
		                         .is_64_bit = gelf_getclass(elf) == ELFCLASS64 };
	struct frame_description description;
	Dwarf_CFI_Entry entry;

	if (!section.ident || !data || !data->d_buf)
		return;
	map_init(&section.cies, sizeof(Dwarf_Off), sizeof(struct cie_info));
	for (Dwarf_Off offset = 0, next = 0; offset < data->d_size; offset = next) {
		const int result = dwarf_next_cfi(section.ident, data, is_eh_frame, offset, &next, &entry);

		if (!result && !dwarf_cfi_cie_p(&entry) && describe(&section, &entry.fde, &description))
			visit(context, &description);
		if (result > 0 || next <= offset)
			break;
	}
	map_deinit(&section.cies);
}

static void add_function(void *table, const struct frame_description *description)
{
	symtab_add(table, &(struct symbol_source){ .start = description->start, .size = description->size });
}

void eh_frame_add_functions(Elf *elf, Elf_Data *data, uint64_t address, struct symtab *table)
{
	eh_frame_for_each(elf, data, address, true, add_function, table);
}
