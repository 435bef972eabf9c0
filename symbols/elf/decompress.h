/* Decompresses ELF sections, including those that libelf cannot. The caller frees any memory that is returned. */
#pragma once

#include <libelf.h>
#include <stddef.h>

/* Returns the MiniDebugInfo, a small ELF file with the symbols that are not exported, or NULL if there is none. */
char *decompress_mini_debug_info(Elf *elf, size_t *size);

/* Decompresses a section in place. Returns its new memory if libelf does not own that, and else NULL. */
char *decompress_section(Elf_Scn *section, size_t limit);

/* Gives libdw these bytes for the section. They must outlive its Elf. */
void decompress_replace_contents(Elf_Scn *section, char *bytes, size_t size);
