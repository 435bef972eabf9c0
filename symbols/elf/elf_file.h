/* Helpers for ELF files of any layout and class. Only a parser may use them on a target's file. */
#pragma once

#include <gelf.h>

#include "src/base/file_identity.h"
#include "symbols/symtab.h"

#define AUTO_ELF __attribute__((cleanup(cleanup_elf)))

static inline void cleanup_elf(Elf **elf)
{
	elf_end(*elf);
}

/* Returns NULL unless the descriptor is that of an ELF file. */
Elf *elf_file_open(int fd);

/* The same, but only the pages that are used take memory. Truncating the file then raises SIGBUS. */
Elf *elf_file_map(int fd);

/* The bytes must outlive the result. They may be NULL. */
Elf *elf_file_of_memory(char *bytes, size_t size);

/* The size is 0 if the file has no build id, or one longer than the kernel would report. */
struct build_id elf_file_build_id(Elf *elf);

/* These return the first section of this name or type, or NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *wanted);
Elf_Scn *elf_file_section_of_type(Elf *elf, GElf_Word type);

/* Returns .debug_PART or the older .zdebug_PART, or NULL if there is neither. */
Elf_Scn *elf_file_debug_section(Elf *elf, const char *part);

/* Finds the first program header of this type. Returns false if there is none. */
bool elf_file_segment(Elf *elf, GElf_Word type, GElf_Phdr *header);

/*
 * Returns the contents from an address to the end of its segment, up to `max_size` bytes, or NULL if no segment has the
 * address. The Elf owns the data.
 */
Elf_Data *elf_file_data_at(Elf *elf, uint64_t address, size_t max_size, Elf_Type type);

/* Copies the contents at an address. Returns false if the file does not have all `size` bytes. */
bool elf_file_read_at(Elf *elf, uint64_t address, void *bytes, size_t size);

/* Whether the file has a DWARF line table of its own. */
bool elf_file_has_lines(Elf *elf);

/* Whether the file has a .symtab, and so names for functions that it does not export. */
bool elf_file_has_symtab(Elf *elf);

enum binding elf_file_binding(const GElf_Sym *symbol);
