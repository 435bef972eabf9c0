/* Follows addresses through an ELF file for x86-64, to find what it has no symbol for. All addresses are the file's. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

bool elf_image_is_x86_64(Elf *elf);

/* Finds the executable segment that has this address. */
bool elf_image_code_segment(Elf *elf, uint64_t address, GElf_Phdr *segment);

/* Returns the pointer that is at this address once the file has been relocated, or 0. */
uint64_t elf_image_pointer_at(Elf *elf, uint64_t address);

/* Returns the address of the variable that a function loads, or takes the address of, before all else; or 0. */
uint64_t elf_image_operand_of(Elf *elf, uint64_t function);
