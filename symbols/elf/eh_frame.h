/* Reads the entries of .eh_frame and .debug_frame. Stripping leaves the first, so it also gives the bounds of
 * functions. */
#pragma once

#include <libelf.h>

#include "src/base/cursor.h"
#include "symbols/symtab.h"

/* Adds a nameless symbol for each function that .eh_frame describes, given its bytes, if any, and their address. */
void eh_frame_add_functions(Elf *elf, Elf_Data *data, uint64_t address, struct symtab *table);

/* A frame description entry (FDE), with what its CIE says. It points into the section's bytes. */
struct frame_description {
	uint64_t start, size;
	struct cursor initial_instructions, instructions;
	uint64_t code_alignment, return_register;
	int64_t data_alignment;
	bool is_signal_frame;
};

typedef void frame_visitor(void *context, const struct frame_description *description);

/* Visits the entries in the bytes of a section, which may be NULL. */
void eh_frame_for_each(Elf *elf, Elf_Data *data, uint64_t address, bool is_eh_frame, frame_visitor *visit,
                       void *context);
