/*
 * Names for PLT stubs, which have no symbols: memcpy@plt. Linkers lay them out in many ways, so each stub is decoded
 * for the slot that it jumps through. For x86 and arm64.
 */
#pragma once

#include <libelf.h>

#include "symbols/symtab.h"

/* `named` is the file with the symbols, which name the stubs of IFUNCs: this one, or its debug file. */
void plt_add_stubs(Elf *elf, Elf *named, struct symtab *table);
