/*
 * Makes names such as memcpy@plt for the PLT stubs of x86 and arm64, which have no symbols. Linkers lay stubs out in
 * many ways, so each stub is decoded to find the GOT slot that it jumps through.
 */
#pragma once

#include <libelf.h>

#include "symbols/symtab.h"

/* `named` is the file with the .symtab, which names the stubs of IFUNCs: `elf` itself, or its debug file. */
void plt_add_stubs(Elf *elf, Elf *named, struct symtab *table);
