/* Reading ELF files of any layout and class. They are read, never mapped: a truncated file would raise SIGBUS. */
#pragma once

#include <gelf.h>

#include "src/base/file_identity.h"
#include "symbols/symtab.h"

#define AUTO_ELF __attribute__((cleanup(cleanup_elf)))

static inline void cleanup_elf(Elf **elf)
{
	elf_end(*elf);
}

/* Once, before any worker runs. */
void elf_file_setup(void);

/* NULL unless it is an ELF file. */
Elf *elf_file_open(int fd);

/*
 * Copies up to `size` bytes of a file, from `start` on, into a memfd called `name`. The copy gets the times of the
 * original, which locate_stamp depends on. Returns its descriptor, or -1 if nothing could be copied.
 */
int elf_file_copy(const char *name, int fd, uint64_t start, size_t size);

/* Its size is 0 if there is none, or one longer than the kernel would report. */
struct build_id elf_file_build_id(Elf *elf);

/* The first such section, or NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *wanted);
Elf_Scn *elf_file_section_of_type(Elf *elf, GElf_Word type);

/* .debug_PART, or the older .zdebug_PART; NULL if there is neither. */
Elf_Scn *elf_file_debug_section(Elf *elf, const char *part);

/* Finds the first program header of this type. Returns false if there is none. */
bool elf_file_segment(Elf *elf, GElf_Word type, GElf_Phdr *header);

/* What is loaded from an address to the end of its segment, up to `most` bytes. It lasts as the Elf does; NULL for
 * none. */
Elf_Data *elf_file_data_at(Elf *elf, uint64_t address, size_t most, Elf_Type type);

/* What is loaded at an address. False if the file does not have it all. */
bool elf_file_read_at(Elf *elf, uint64_t address, void *bytes, size_t size);

/* Whether it has DWARF of its own. */
bool elf_file_has_lines(Elf *elf);

/* Whether it has a .symtab, and so names for functions that it does not export. */
bool elf_file_has_symtab(Elf *elf);

enum binding elf_file_binding(const GElf_Sym *symbol);
