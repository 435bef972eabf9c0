/* A copy of all that a worker needs to reach a DSO's file and its code, without touching the DSO. */
#pragma once

#include <gelf.h>
#include <stdint.h>

#include "symbols/dso/kind.h"
#include "symbols/find/debug_search.h"

struct dso_file {
	enum dso_kind kind;
	bool is_saved;
	char *path;
	struct search_paths search;
	struct wanted_file wanted;   /* points to those two */
	struct located_file located; /* with descriptors of its own, or -1 */
	enum dso_error error;        /* why the file or its debug information could not be opened */

	/* The rest is set by the DSO's describe_file operation, and may stay zero. */

	/* Opens the file if the DSO has no descriptor of it. It sets `located`, or else `error`. */
	void (*open)(struct dso_file *file);
	enum dso_error (*locate)(const struct wanted_file *wanted, struct located_file *found); /* for `open` */

	/* For code that is not simply in the ELF file, which may be NULL. Returns why there is none, or NULL. */
	const char *(*read_code)(const struct dso_file *file, Elf *elf, uint64_t address, uint8_t *bytes, size_t size);

	void *data;          /* for those two; freed with the rest */
	uint64_t shift;      /* how far the code lay above the addresses in the file */
	const char *missing; /* what to tell the user if the code cannot be found */
	char *no_lines;      /* what to tell the user if it has no lines, where the usual remedy is wrong */
};

#define MISSING_SINCE_RUN "The file has been changed or deleted since it ran, so its code would be another's."
#define MISSING_HERE "The file that ran is not here, or is another build. --symfs names a folder that has it."

void dso_file_destroy(struct dso_file *file);

/* Makes sure that the file is open, and still the one that was mapped. NULL if it is not, or is no ELF file. */
Elf *dso_file_open(struct dso_file *file);

/* Where to look for its debug files, once it is open. */
struct debug_search dso_file_search(const struct dso_file *file, bool (*is_useful)(Elf *candidate));

/* The descriptor of the debug file that has the symbol table that `elf` lacks; -1 if none is needed or found. */
int dso_file_find_symtab(const struct dso_file *file, Elf *elf);
