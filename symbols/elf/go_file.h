/* Finds and reads .gopclntab in an ELF file, however it was linked or stripped. */
#pragma once

#include <gelf.h>

#include "symbols/go/lines.h"

enum go_status {
	GO_ABSENT,
	GO_UNREADABLE, /* it is a Go program, whose table is damaged or has an unknown format */
	GO_READ
};

/* Whether the file has one of Go's sections, or no sections at all. Of any other file nothing is read. */
bool go_file_is_possible(Elf *elf);

/* The Elf owns the bytes of the table. */
enum go_status go_file_read_table(Elf *elf, struct go_table *table);

/* The Elf owns these bytes too. */
struct go_inline_trees go_file_read_inline_trees(Elf *elf, const struct go_table *table);
