/*
 * Finds the functions of a file without section headers, from the tables that the dynamic loader and the unwinder use.
 */
#pragma once

#include <libelf.h>

#include "symbols/symtab.h"

void segments_add_functions(Elf *elf, struct symtab *table);

/* Returns the dynamic relocations that have addends, or NULL. The Elf owns them. */
Elf_Data *segments_relocations(Elf *elf);
