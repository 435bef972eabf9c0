#include "symbols/elf/got.h"

#include "symbols/elf/elf_file.h"

static bool read_relocation(Elf_Data *data, const GElf_Shdr *header, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (header->sh_type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static bool is_ifunc(GElf_Half machine, uint64_t type)
{
	return type == (machine == EM_X86_64 ? R_X86_64_IRELATIVE
	                : machine == EM_386  ? R_386_IRELATIVE
	                                     : R_AARCH64_IRELATIVE);
}

/* A relocation without an addend has it in the slot. */
static void fill(Elf *elf, const GElf_Shdr *header, const GElf_Rela *relocation, struct got_slot *slot)
{
	Elf_Scn *const symbols = elf_getscn(elf, header->sh_link);
	GElf_Ehdr file;
	GElf_Shdr table;
	GElf_Sym symbol;
	uint32_t stored = 0;

	if (!GELF_R_SYM(relocation->r_info)) {
		if (header->sh_type == SHT_REL)
			elf_file_read_at(elf, slot->address, &stored, sizeof(stored));
		slot->target = (uint64_t)relocation->r_addend + stored;
		slot->is_ifunc = gelf_getehdr(elf, &file) && is_ifunc(file.e_machine, GELF_R_TYPE(relocation->r_info));
	} else if (gelf_getshdr(symbols, &table) && table.sh_size <= MAX_TABLE_BYTES &&
	           gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol)) {
		slot->name = elf_strptr(elf, table.sh_link, symbol.st_name);
	}
}

/*
 * The search starts at the last relocation section. That is the PLT's and mostly has all slots, and the others can take
 * megabytes.
 */
void got_resolve(Elf *elf, struct map *slots)
{
	size_t left = slots->count, index = 0;
	GElf_Rela relocation;
	GElf_Shdr header;

	for (elf_getshdrnum(elf, &index); left && index--;) {
		Elf_Scn *const section = elf_getscn(elf, index);

		if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
		    !(header.sh_flags & SHF_ALLOC) || header.sh_size > MAX_TABLE_BYTES)
			continue;

		Elf_Data *const data = elf_getdata(section, NULL);
		for (int number = 0; left && read_relocation(data, &header, number, &relocation); number++) {
			struct got_slot *const slot = map_find(slots, &relocation.r_offset);

			if (slot && !slot->name && !slot->target) {
				fill(elf, &header, &relocation, slot);
				left--;
			}
		}
	}
}

uint64_t got_by_number(Elf *elf, uint32_t number)
{
	Elf_Scn *const section = elf_file_section(elf, gelf_getclass(elf) == ELFCLASS64 ? ".rela.plt" : ".rel.plt");
	GElf_Rela relocation;
	GElf_Shdr header;

	return gelf_getshdr(section, &header) && header.sh_size <= MAX_TABLE_BYTES && number <= INT32_MAX &&
	                       read_relocation(elf_getdata(section, NULL), &header, (int)number, &relocation)
	               ? relocation.r_offset
	               : 0;
}
