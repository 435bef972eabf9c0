#include "symbols/elf/embedded_elf.h"

#include "symbols/elf/elf_file.h"

enum {
	ALIGNMENT = 4096
};

/*
 * Returns the size of the ELF file at `start`, from the headers in its first page, or 0 unless it has code at `offset`.
 */
static uint64_t size_of(int fd, uint64_t start, uint64_t offset)
{
	_Alignas(Elf64_Ehdr) char page[ALIGNMENT] = "";
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} file;
	bool has_code = false;

	if (pread(fd, page, sizeof(page), (off_t)start) < (ssize_t)sizeof(file) || memcmp(page, ELFMAG, SELFMAG) != 0)
		return 0;
	memcpy(&file, page, sizeof(file));

	const bool is_wide = page[EI_CLASS] == ELFCLASS64;
	const uint64_t size = is_wide ? file.wide.e_shoff + (uint64_t)file.wide.e_shnum * file.wide.e_shentsize
	                              : file.narrow.e_shoff + (uint64_t)file.narrow.e_shnum * file.narrow.e_shentsize;
	AUTO_ELF Elf *elf = elf_file_of_memory(page, sizeof(page));
	uint64_t end = 0;
	GElf_Phdr header;

	for (int index = 0; gelf_getphdr(elf, index, &header); index++) {
		end = MAX(end, header.p_offset + header.p_filesz);
		has_code |= header.p_type == PT_LOAD && header.p_offset / ALIGNMENT <= offset / ALIGNMENT &&
		            offset < header.p_offset + header.p_filesz;
	}
	return has_code && MAX(size, end) <= MAX_EMBEDDED_BYTES ? MAX(size, end) : 0;
}

/* A mapped ELF file must start on a page. */
uint64_t embedded_find(int fd, uint64_t offset, uint64_t *start)
{
	char magic[SELFMAG];

	for (*start = offset / ALIGNMENT * ALIGNMENT; *start && offset - *start < MAX_EMBEDDED_BYTES;
	     *start -= ALIGNMENT) {
		if (pread(fd, magic, sizeof(magic), (off_t)*start) != sizeof(magic))
			break;
		if (memcmp(magic, ELFMAG, SELFMAG) != 0)
			continue;

		const uint64_t size = size_of(fd, *start, offset - *start);
		if (size)
			return size;
	}
	return 0;
}
