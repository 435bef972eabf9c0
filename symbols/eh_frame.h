/* The bounds of functions, from the unwinding tables that stripping leaves in place. */
#pragma once

#include <libelf.h>

#include "symbols/symtab.h"

/* Adds a nameless symbol for each function that the .eh_frame `section` describes. */
void eh_frame_add_functions(Elf *elf, Elf_Scn *section, struct symtab *table);
