/* Builds the tables of an ELF file's functions and variables, from whatever names and bounds the file still has. */
#pragma once

#include <gelf.h>

#include "symbols/dso_error.h"
#include "symbols/symtab.h"

/* Fills and finishes `table` with the file's functions. `debug` is its separate debug file, or NULL. */
enum dso_error elf_read_functions(Elf *elf, Elf *debug, struct symtab *table);

/* Does the same for the variables. Each is at the offset that it would have if the file were mapped as its code is. */
void elf_read_variables(Elf *elf, Elf *debug, struct symtab *table);
