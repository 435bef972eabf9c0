#include "symbols/elf/elf_lookup.h"

#include "src/base/registers.h"
#include "symbols/elf/elf_file.h"

struct search {
	const char *const *names;
	size_t count;
	uint64_t *addresses;
};

static void visit_table(Elf *elf, GElf_Word type, symbol_visitor *visit, void *context)
{
	Elf_Scn *const section = elf_file_section_of_type(elf, type);
	GElf_Shdr header;
	Elf_Data *const data =
		gelf_getshdr(section, &header) && header.sh_size <= MAX_TABLE_BYTES ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int32_t index = 0; data && gelf_getsym(data, index, &symbol); index++) {
		const char *const name =
			symbol.st_shndx == SHN_UNDEF ? NULL : elf_strptr(elf, header.sh_link, symbol.st_name);

		if (name)
			visit(context, name, &symbol);
	}
}

void elf_lookup_each(Elf *elf, symbol_visitor *visit, void *context)
{
	visit_table(elf, SHT_DYNSYM, visit, context);
	visit_table(elf, SHT_SYMTAB, visit, context);
}

static void match(void *context, const char *name, const GElf_Sym *symbol)
{
	const struct search *const search = context;

	for (size_t i = 0; i < search->count; i++)
		if (strcmp(name, search->names[i]) == 0)
			search->addresses[i] = symbol->st_value;
}

void elf_lookup_symbols(Elf *elf, const char *const *names, size_t count, uint64_t *addresses)
{
	struct search search = { names, count, addresses };

	memset(addresses, 0, count * sizeof(*addresses));
	visit_table(elf, SHT_DYNSYM, match, &search);
	if (!addresses[0])
		visit_table(elf, SHT_SYMTAB, match, &search);
}

bool elf_lookup_bias(Elf *elf, const struct mapped_range *mapping, uint64_t *bias)
{
	GElf_Phdr header;

	for (int32_t index = 0; index < UINT16_MAX && gelf_getphdr(elf, index, &header); index++) {
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    mapping->offset < header.p_offset + header.p_filesz &&
		    header.p_offset < mapping->offset + (mapping->end - mapping->start)) {
			*bias = mapping->start - mapping->offset + header.p_offset - header.p_vaddr;
			return true;
		}
	}
	return false;
}

bool elf_is_native_64_bit(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
	       header.e_machine == (MACHINE_HOST == MACHINE_ARM64 ? EM_AARCH64 : EM_X86_64) &&
	       sizeof(void *) == sizeof(uint64_t);
}
