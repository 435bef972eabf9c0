/* Reading ELF files of any layout and class. They are read, never mapped: a truncated file would raise SIGBUS. */
#pragma once

#include <libelf.h>

#include "src/base/file_identity.h"
#include "symbols/symtab.h"
#include "symbols/trouble.h"

#define AUTO_ELF __attribute__((cleanup(cleanup_elf)))

static inline void cleanup_elf(Elf **elf)
{
	elf_end(*elf);
}

/* Once, before any worker runs. */
void elf_file_setup(void);

/* NULL unless it is an ELF file. */
Elf *elf_file_open(int fd);

/* Its size is 0 if there is none, or one longer than the kernel would report. */
struct build_id elf_file_build_id(Elf *elf);

/* Whether it has a .symtab, and so names for functions that it does not export. */
bool elf_file_has_symtab(Elf *elf);

/* Fills and finishes `table`. `debug` is its separate debug file, or NULL. */
enum trouble elf_file_read_functions(Elf *elf, Elf *debug, struct symtab *table);
