/* Reads the symbols of the kernel, its modules and its BPF programs. Workers only: listing them takes 70 ms. */
#pragma once

#include <stdio.h>

#include "symbols/dso_error.h"
#include "symbols/symtab.h"

/* Some kernels have a stub of at most this size before every function, which is counted with it. */
enum {
	KERNEL_STUB_SIZE = 16
};

struct kernel_text {
	uint64_t start, end;
	uint64_t base; /* _text: where the kernel image begins, at or before `start` */
};

/* Whether two texts of /proc/modules (NULL if there is none) show the same modules at the same addresses. */
bool kallsyms_same_modules(const char *a, const char *b);

/*
 * Fills and finishes `table` from a stream like /proc/kallsyms. With `text`, reads all symbols and says where the
 * kernel's own code lies; with NULL, reads only those of modules and BPF programs.
 */
enum dso_error kallsyms_read(FILE *symbols, const char *modules, struct symtab *table, struct kernel_text *text);

/*
 * No record tells when a module is loaded or unloaded, so only texts of /proc/modules can show that it has not moved.
 * This removes from `table` each module that was not there both `before` and `after` the table was read, or that has
 * replaced one in the `earlier` text, from before the samples. Returns whether all modules of `after` remain.
 */
bool kallsyms_drop_moved(struct symtab *table, const char *earlier, const char *before, const char *after);
