/* Finds a few known symbols in an ELF file without reading its whole table, and tells where a mapping has put them. */
#pragma once

#include <gelf.h>

#include "src/base/file_identity.h"

/*
 * Sets the address of each name that the file defines, and 0 for the others. The exported symbols are searched or, if
 * they lack the first name, the .symtab.
 */
void elf_lookup_symbols(Elf *elf, const char *const *names, size_t count, uint64_t *addresses);

typedef void symbol_visitor(void *context, const char *name, const GElf_Sym *symbol);

/* Visits each symbol that the file defines: the exported ones, and then those of the .symtab. */
void elf_lookup_each(Elf *elf, symbol_visitor *visit, void *context);

/* Finds what is added to the file's addresses in a process that has this executable mapping of it. */
bool elf_lookup_bias(Elf *elf, const struct mapped_range *mapping, uint64_t *bias);

/* Whether the file's code is for the kind of machine that ptop runs on, and that is one with 64-bit pointers. */
bool elf_is_native_64_bit(Elf *elf);
