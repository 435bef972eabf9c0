#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>

static Elf *only_elf(Elf *elf)
{
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

Elf *elf_file_open(int fd)
{
	return fd >= 0 && elf_version(EV_CURRENT) ? only_elf(elf_begin(fd, ELF_C_READ, NULL)) : NULL;
}

Elf *elf_file_map(int fd)
{
	return fd >= 0 && elf_version(EV_CURRENT) ? only_elf(elf_begin(fd, ELF_C_READ_MMAP, NULL)) : NULL;
}

Elf *elf_file_of_memory(char *bytes, size_t size)
{
	return bytes && elf_version(EV_CURRENT) ? only_elf(elf_memory(bytes, size)) : NULL;
}

struct build_id elf_file_build_id(Elf *elf)
{
	struct build_id id = { 0 };
	const void *bytes;
	const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	if (size > 0 && size <= MAX_BUILD_ID) {
		id.size = (uint32_t)size;
		memcpy(id.bytes, bytes, id.size);
	}
	return id;
}

Elf_Scn *elf_file_section_of_type(Elf *elf, GElf_Word type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			return section;
	return NULL;
}

Elf_Scn *elf_file_section(Elf *elf, const char *wanted)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *const name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (name && strcmp(name, wanted) == 0)
			return section;
	}
	return NULL;
}

bool elf_file_segment(Elf *elf, GElf_Word type, GElf_Phdr *header)
{
	for (int index = 0; gelf_getphdr(elf, index, header); index++)
		if (header->p_type == type)
			return true;
	return false;
}

Elf_Data *elf_file_data_at(Elf *elf, uint64_t address, size_t max_size, Elf_Type type)
{
	GElf_Phdr header;

	for (int index = 0; gelf_getphdr(elf, index, &header); index++) {
		const uint64_t within = address - header.p_vaddr;

		if (header.p_type == PT_LOAD && within < header.p_filesz)
			return elf_getdata_rawchunk(elf, (int64_t)(header.p_offset + within),
			                            (size_t)MIN(max_size, header.p_filesz - within), type);
	}
	return NULL;
}

bool elf_file_read_at(Elf *elf, uint64_t address, void *bytes, size_t size)
{
	const Elf_Data *const data = elf_file_data_at(elf, address, size, ELF_T_BYTE);

	return data && data->d_size == size && memcpy(bytes, data->d_buf, size);
}

Elf_Scn *elf_file_debug_section(Elf *elf, const char *part)
{
	AUTO_FREE char *name = easprintf(".debug_%s", part), *compressed = easprintf(".zdebug_%s", part);
	Elf_Scn *const section = elf_file_section(elf, name);

	return section ? section : elf_file_section(elf, compressed);
}

bool elf_file_has_lines(Elf *elf)
{
	return elf_file_debug_section(elf, "line");
}

bool elf_file_has_symtab(Elf *elf)
{
	return elf_file_section_of_type(elf, SHT_SYMTAB);
}

enum binding elf_file_binding(const GElf_Sym *symbol)
{
	/* An IFUNC symbol names the code that chooses an implementation, so any other name for that code is truer. */
	if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
		return BINDING_LABEL;
	switch (GELF_ST_BIND(symbol->st_info)) {
	case STB_LOCAL:
		return BINDING_LOCAL;
	case STB_WEAK:
		return BINDING_WEAK;
	default:
		return BINDING_GLOBAL;
	}
}
