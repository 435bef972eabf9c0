#include "symbols/elf/segments.h"

#include <dwarf.h>

#include "src/base/cursor.h"
#include "symbols/elf/eh_frame.h"
#include "symbols/elf/elf_file.h"

/* The addresses and sizes that the dynamic segment gives. */
struct dynamic_tables {
	uint64_t symbols, strings, strings_size, hash, gnu_hash, relocations, relocations_size;
};

static struct dynamic_tables find_tables(Elf *elf)
{
	struct dynamic_tables tables = { 0 };
	GElf_Phdr header;
	GElf_Dyn entry;
	Elf_Data *const data =
		elf_file_segment(elf, PT_DYNAMIC, &header)
			? elf_file_data_at(elf, header.p_vaddr, (size_t)MIN(header.p_filesz, MIB), ELF_T_DYN)
			: NULL;

	for (int index = 0; gelf_getdyn(data, index, &entry) && entry.d_tag != DT_NULL; index++) {
		uint64_t *const field = entry.d_tag == DT_SYMTAB     ? &tables.symbols
		                        : entry.d_tag == DT_STRTAB   ? &tables.strings
		                        : entry.d_tag == DT_STRSZ    ? &tables.strings_size
		                        : entry.d_tag == DT_HASH     ? &tables.hash
		                        : entry.d_tag == DT_GNU_HASH ? &tables.gnu_hash
		                        : entry.d_tag == DT_RELA     ? &tables.relocations
		                        : entry.d_tag == DT_RELASZ   ? &tables.relocations_size
		                                                     : NULL;

		if (field)
			*field = entry.d_un.d_val;
	}
	return tables;
}

static struct cursor bytes_at(Elf *elf, uint64_t address, size_t max_size)
{
	const Elf_Data *const data = elf_file_data_at(elf, address, max_size, ELF_T_BYTE);

	return cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
}

/* Only a hash table tells how many symbols there are. In GNU's, the last ends the chain of the highest bucket. */
static uint64_t count_symbols(Elf *elf, const struct dynamic_tables *tables)
{
	struct cursor hash = bytes_at(elf, tables->hash ? tables->hash : tables->gnu_hash, tables->hash ? 8 : 16 * MIB);
	const uint32_t buckets = cursor_u32(&hash), first = cursor_u32(&hash);
	uint64_t last = 0;

	if (tables->hash)
		return first;

	const uint64_t filter_words = cursor_u32(&hash);
	cursor_take(&hash, (size_t)MIN(sizeof(uint32_t) + filter_words * gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT),
	                               SIZE_MAX));
	for (uint32_t i = 0; i < buckets && !hash.failed; i++) {
		const uint32_t start = cursor_u32(&hash);

		last = MAX(last, start);
	}
	if (last < first)
		return first;
	cursor_take(&hash, (size_t)MIN((last - first) * sizeof(uint32_t), SIZE_MAX));
	while (!(cursor_u32(&hash) & 1) && !hash.failed)
		last++;
	return last + 1;
}

static void add_exported(Elf *elf, struct symtab *table)
{
	const struct dynamic_tables tables = find_tables(elf);

	if (!tables.symbols || !tables.strings || !(tables.hash || tables.gnu_hash))
		return;

	const uint64_t size = count_symbols(elf, &tables) * gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT);
	Elf_Data *const symbols = elf_file_data_at(elf, tables.symbols, (size_t)MIN(size, MAX_TABLE_BYTES), ELF_T_SYM);
	const struct cursor strings = bytes_at(elf, tables.strings, (size_t)MIN(tables.strings_size, MAX_TABLE_BYTES));
	GElf_Sym symbol;

	for (int index = 0; gelf_getsym(symbols, index, &symbol); index++) {
		struct cursor rest = strings;

		cursor_take(&rest, symbol.st_name);

		const char *const name = cursor_string(&rest);
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && !rest.failed && *name)
			symtab_add(table, &(struct symbol_source){ .start = symbol.st_value,
			                                           .size = symbol.st_size,
			                                           .name = name,
			                                           .binding = elf_file_binding(&symbol) });
	}
}

/* .eh_frame_hdr starts with the distance to .eh_frame, in the one encoding that linkers use. */
Elf_Data *segments_eh_frame(Elf *elf, uint64_t *address)
{
	GElf_Phdr header;

	if (!elf_file_segment(elf, PT_GNU_EH_FRAME, &header))
		return NULL;

	struct cursor start = bytes_at(elf, header.p_vaddr, 8);
	const uint8_t version = cursor_u8(&start), encoding = cursor_u8(&start);
	cursor_u16(&start);
	*address = header.p_vaddr + sizeof(uint32_t) + (uint64_t)(int64_t)cursor_s32(&start);
	return version == 1 && encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) && !start.failed
	               ? elf_file_data_at(elf, *address, 64 * MIB, ELF_T_BYTE)
	               : NULL;
}

Elf_Data *segments_relocations(Elf *elf)
{
	const struct dynamic_tables tables = find_tables(elf);
	const size_t size = (size_t)MIN(tables.relocations_size, MAX_TABLE_BYTES);

	return size ? elf_file_data_at(elf, tables.relocations, size, ELF_T_RELA) : NULL;
}

void segments_add_functions(Elf *elf, struct symtab *table)
{
	uint64_t address = 0;
	Elf_Data *const frames = elf_file_section(elf, ".eh_frame") ? NULL : segments_eh_frame(elf, &address);

	add_exported(elf, table);
	eh_frame_add_functions(elf, frames, address, table);
}

bool segments_find_bias(Elf *elf, uint64_t wanted, bool by_address, uint64_t *bias)
{
	const uint64_t page = (uint64_t)getpagesize();
	GElf_Phdr header;
	bool found = false;

	for (int index = 0; gelf_getphdr(elf, index, &header); index++) {
		const uint64_t start = by_address ? header.p_vaddr : header.p_offset;

		if (header.p_type != PT_LOAD || (by_address && !(header.p_flags & PF_X)) ||
		    wanted < (start & ~(page - 1)) || wanted >= start + header.p_filesz || (found && by_address))
			continue;
		if (!found)
			*bias = header.p_vaddr - header.p_offset;
		found = true;
	}
	return found;
}
