/* The names of the kernel, its modules and its BPF programs. Workers only: the kernel takes 70 ms to list them. */
#pragma once

#include "symbols/symtab.h"
#include "symbols/trouble.h"

struct kernel_text {
	uint64_t start, end;
};

/* Changes when the text of /proc/modules (NULL if there is none) shows other modules, or shows them elsewhere. */
uint64_t kallsyms_modules_id(const char *modules);

/*
 * Fills and finishes `table` from a stream like /proc/kallsyms. With `text`, reads all symbols and says where the
 * kernel's own code lies; with NULL, reads only those of modules and BPF programs.
 */
enum trouble kallsyms_read(FILE *symbols, const char *modules, struct symtab *table, struct kernel_text *text);
