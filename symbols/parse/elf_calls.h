/*
 * Has a parser read from an ELF file, and checks what it answers. Workers only. A function that fails because of its
 * parser sets errno for dso_error_of_errno, and all others leave errno as it is.
 */
#pragma once

#include "src/base/file_identity.h"
#include "symbols/dso_error.h"
#include "symbols/dwarf/cfi.h"
#include "symbols/helpers/held_file.h"
#include "symbols/symtab.h"

enum elf_feature {
	ELF_IS_ELF = 1,
	ELF_HAS_SYMTAB = 2,
	ELF_HAS_LINES = 4,
	ELF_HAS_DEBUG_FRAME = 8,
	ELF_HAS_TEXT = 16,
	ELF_MAY_BE_GO = 32
};

/* What it takes to identify a file, and to find its debug file. */
struct elf_summary {
	uint32_t features; /* of enum elf_feature; 0 for no ELF file */
	uint32_t link_checksum;
	struct build_id build_id;
	uint64_t text_address;
	char link[256]; /* the name in .gnu_debuglink, or empty */
};

/* `file` may be NULL. */
struct elf_summary parse_summary(const struct held_file *file);

/* Whether the whole file has this CRC-32, which is what a debug link has. */
bool parse_has_checksum(const struct held_file *file, uint32_t checksum);

/* These fill an empty table, as elf_read_functions and elf_read_variables do. `debug` may be NULL. */
enum dso_error parse_functions(const struct held_file *file, const struct held_file *debug, struct symtab *table);
void parse_variables(const struct held_file *file, const struct held_file *debug, struct symtab *table);

/* As cfi_compile. */
struct cfi *parse_cfi(const struct held_file *file, const struct held_file *debug);

/* As elf_file_read_at. */
MUST_CHECK bool parse_code(const struct held_file *file, uint64_t address, void *bytes, size_t size);

/* Returns a copy in memory of the ELF file within `file` that has code at `offset`, or NULL. Sets its start. */
struct held_file *parse_embedded(const struct held_file *file, uint64_t offset, uint64_t *start);

/*
 * Finds the file offset of the code that lies `distance` bytes from the contents at `offset`, once the file is loaded.
 */
MUST_CHECK bool parse_code_offset(const struct held_file *file, uint64_t offset, uint64_t distance, uint64_t *found);
