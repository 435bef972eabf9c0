/* Finds in a 64-bit Go program, even a stripped one, what it takes to read the state of its runtime. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* Where a thread keeps the pointer to its current struct g. */
struct go_tls {
	uint64_t offset;         /* from the thread pointer */
	uint64_t offset_address; /* in a shared library, where the dynamic linker puts that offset; otherwise 0 */
};

/* Returns the 21 of Go 1.21.3, or 0 unless the file names a release of Go. */
uint32_t go_runtime_minor(Elf *elf);

/* Takes it from the instructions of a function of the runtime. Returns false if they have no known form, as on any
 * machine but x86-64. */
bool go_runtime_find_tls(Elf *elf, struct go_tls *tls);
