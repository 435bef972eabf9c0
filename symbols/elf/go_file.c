#include "symbols/elf/go_file.h"

#include "symbols/elf/elf_file.h"
#include "symbols/elf/segments.h"

#define MAX_INLINE_TREE_BYTES MIB

enum {
	MAX_SEGMENTS = 16,
	MAX_CANDIDATES = 4 /* for the module data, in one section or segment */
};

struct go_file {
	Elf *elf;
	uint8_t word_size;
	uint32_t relative_type; /* of relocations */
	Elf_Data *relocations;
};

static bool has_go_section(Elf *elf)
{
	return elf_file_section(elf, ".go.buildinfo") || elf_file_section(elf, ".gopclntab") ||
	       elf_file_section(elf, ".note.go.buildid");
}

bool go_file_is_possible(Elf *elf)
{
	return !elf_nextscn(elf, NULL) || has_go_section(elf);
}

static uint32_t relative_type(uint16_t machine)
{
	switch (machine) {
	case EM_X86_64:
		return R_X86_64_RELATIVE;
	case EM_AARCH64:
		return R_AARCH64_RELATIVE;
	case EM_PPC64:
		return R_PPC64_RELATIVE;
	case EM_RISCV:
		return R_RISCV_RELATIVE;
	case EM_S390:
		return R_390_RELATIVE;
	default:
		return UINT32_MAX;
	}
}

/* In a PIE, some linkers leave pointers as zeros, and only their relocations have the addresses. */
static struct cursor read_relocated(const struct go_file *file, uint64_t address, uint64_t size)
{
	Elf_Data *const data = elf_file_data_at(file->elf, address, (size_t)MIN(size, MAX_TABLE_BYTES), ELF_T_BYTE);
	GElf_Rela relocation;

	if (!data || data->d_size < sizeof(uint64_t))
		return cursor_over(NULL, 0);
	for (int index = 0; gelf_getrela(file->relocations, index, &relocation); index++)
		if (GELF_R_TYPE(relocation.r_info) == file->relative_type &&
		    relocation.r_offset - address <= data->d_size - sizeof(uint64_t))
			memcpy((uint8_t *)data->d_buf + (relocation.r_offset - address), &relocation.r_addend,
			       sizeof(uint64_t));
	return cursor_over(data->d_buf, data->d_size);
}

/* Walks over the table take time in proportion to the code, so the file must really have that much. */
static bool has_code(Elf *elf, const struct go_module *module)
{
	GElf_Phdr header;
	uint8_t last;

	for (int index = 0; gelf_getphdr(elf, index, &header); index++)
		if (header.p_type == PT_LOAD && header.p_flags & PF_X && module->start >= header.p_vaddr &&
		    module->end - header.p_vaddr <= header.p_filesz)
			return module->end - module->start <= UINT32_MAX &&
			       elf_file_read_at(elf, module->end - 1, &last, sizeof(last));
	return false;
}

static enum go_status search(const struct go_file *file, uint64_t address, uint64_t size, struct go_table *table)
{
	struct cursor data = go_bytes_from(read_relocated(file, address, size), -address % file->word_size);
	struct go_module module;

	for (size_t i = 0; i < MAX_CANDIDATES && go_module_find(&data, file->word_size, &module); i++)
		if (has_code(file->elf, &module))
			return go_table_init(table, &module, read_relocated(file, module.table, module.table_size))
			               ? GO_READ
			               : GO_UNREADABLE;
	return GO_ABSENT;
}

static enum go_status search_segments(const struct go_file *file, struct go_table *table)
{
	enum go_status status = GO_ABSENT;
	GElf_Phdr header;

	for (int index = 0; !status && index < MAX_SEGMENTS && gelf_getphdr(file->elf, index, &header); index++)
		if (header.p_type == PT_LOAD && header.p_flags & PF_W)
			status = search(file, header.p_vaddr, header.p_filesz, table);
	return status;
}

enum go_status go_file_read_table(Elf *elf, struct go_table *table)
{
	GElf_Ehdr header;
	GElf_Shdr section;

	if (!go_file_is_possible(elf) || !gelf_getehdr(elf, &header))
		return GO_ABSENT;

	const bool is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	const struct go_file file = { elf, is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t),
		                      relative_type(header.e_machine), is_64_bit ? segments_relocations(elf) : NULL };

	/* The module data has had a section of its own since Go 1.26. */
	const bool has_section = gelf_getshdr(elf_file_section(elf, ".go.module"), &section) ||
	                         gelf_getshdr(elf_file_section(elf, ".noptrdata"), &section);
	enum go_status status = has_section ? search(&file, section.sh_addr, section.sh_size, table) : GO_ABSENT;

	if (status == GO_ABSENT)
		status = search_segments(&file, table);

	/* Up to Go 1.12, which lacks this section, the same magic number stood for other formats. */
	if (status == GO_READ && !table->layout->header_offsets && !elf_file_section(elf, ".go.buildinfo"))
		return GO_UNREADABLE;
	return status == GO_ABSENT && has_go_section(elf) ? GO_UNREADABLE : status;
}

struct go_inline_trees go_file_read_inline_trees(Elf *elf, const struct go_table *table)
{
	uint64_t first, last;

	if (!go_find_inline_trees(table, &first, &last))
		return (struct go_inline_trees){ 0 };

	const size_t size = (size_t)MIN(last - first, MAX_TABLE_BYTES) + MAX_INLINE_TREE_BYTES;
	const Elf_Data *const data = elf_file_data_at(elf, first, size, ELF_T_BYTE);
	return (struct go_inline_trees){ first, cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0) };
}
