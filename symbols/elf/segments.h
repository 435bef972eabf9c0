/*
 * Finds the functions of a file without section headers, from the tables that the dynamic loader and the unwinder use.
 */
#pragma once

#include <libelf.h>

#include "symbols/symtab.h"

void segments_add_functions(Elf *elf, struct symtab *table);

/* Returns the dynamic relocations that have addends, or NULL. The Elf owns them. */
Elf_Data *segments_relocations(Elf *elf);

/* Returns the bytes from .eh_frame on, which the Elf owns, and sets their address. Returns NULL if there are none. */
Elf_Data *segments_eh_frame(Elf *elf, uint64_t *address);

/*
 * Finds the segment that contains a file offset or, with `by_address`, the executable segment that contains an address.
 * Sets `bias` to its address minus its offset. Returns false if there is none.
 */
bool segments_find_bias(Elf *elf, uint64_t wanted, bool by_address, uint64_t *bias);
