/* The compressed sections that libelf does not unpack by itself. What is returned is to be freed. */
#pragma once

#include <libelf.h>
#include <stddef.h>

/* MiniDebugInfo: a small ELF file with the symbols that are not exported. NULL if there is none. */
char *decompress_mini_debug_info(Elf *elf, size_t *size);

/* Unpacks a section in place. Returns the memory that it now lies in if that is not libelf's own, else NULL. */
char *decompress_section(Elf_Scn *section, size_t limit);

/* Gives libdw these bytes for the section. They must outlive its Elf. */
void decompress_replace_contents(Elf_Scn *section, char *bytes, size_t size);
