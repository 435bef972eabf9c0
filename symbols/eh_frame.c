#include "symbols/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "src/base/cursor.h"
#include "src/base/map.h"

enum {
	FORMAT_MASK = 0x0f,
	RELATION_MASK = 0xf0
};

/* A number in one of the DW_EH_PE formats. */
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

/* How the functions that share this common entry write their addresses; DW_EH_PE_omit if that cannot be told. */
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

/* `place` is the address of the entry's first field. */
static void add_function(const Dwarf_FDE *entry, uint8_t encoding, uint64_t place, bool is_64_bit, struct symtab *table)
{
	struct cursor fields = cursor_over(entry->start, (size_t)(entry->end - entry->start));
	struct symbol_source function = { .start = read_number(&fields, encoding, is_64_bit) };

	function.size = read_number(&fields, encoding, is_64_bit);
	if ((encoding & RELATION_MASK) == DW_EH_PE_pcrel)
		function.start += place;
	else if (encoding & RELATION_MASK)
		return;
	if (!is_64_bit)
		function.start &= UINT32_MAX;
	if (!fields.failed)
		symtab_add(table, &function);
}

void eh_frame_add_functions(Elf *elf, Elf_Scn *section, struct symtab *table)
{
	struct common_entry {
		Dwarf_Off offset;
		uint8_t encoding;
	};
	const unsigned char *const ident = (const unsigned char *)elf_getident(elf, NULL);
	const bool is_64_bit = gelf_getclass(elf) == ELFCLASS64;
	Elf_Data *const data = elf_rawdata(section, NULL);
	GElf_Shdr header;
	Dwarf_CFI_Entry entry;
	struct map commons;

	if (!ident || !data || !data->d_buf || !gelf_getshdr(section, &header))
		return;
	map_init(&commons, sizeof(Dwarf_Off), sizeof(struct common_entry));
	for (Dwarf_Off offset = 0, next; dwarf_next_cfi(ident, data, true, offset, &next, &entry) == 0; offset = next) {
		struct common_entry *common;

		if (dwarf_cfi_cie_p(&entry)) {
			common = map_insert(&commons, &offset, NULL);
			common->encoding = address_encoding(&entry.cie, is_64_bit);
		} else if ((common = map_find(&commons, &entry.fde.CIE_pointer))) {
			const uint64_t place =
				header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);

			add_function(&entry.fde, common->encoding, place, is_64_bit, table);
		}
	}
	map_deinit(&commons);
}
