/*
 * Reads the bounds of functions from .eh_frame, which stripping leaves in place, and checks its rules before libdw gets
 * them.
 */
#pragma once

#include <libelf.h>

#include "symbols/symtab.h"

/* Adds a nameless symbol for each function that .eh_frame describes, given its bytes, if any, and their address. */
void eh_frame_add_functions(Elf *elf, Elf_Data *data, uint64_t address, struct symtab *table);

/*
 * Whether the rules of an .eh_frame or .debug_frame keep to 1024 registers and 1024 remembered states. libdw makes room
 * for every register up to the one that a rule names, and copies that for each state: gigabytes for six bytes.
 */
bool eh_frame_is_within_limits(Elf *elf, Elf_Scn *section, bool is_eh_frame);
