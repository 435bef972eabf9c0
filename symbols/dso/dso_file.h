/*
 * A dso_file is a copy of all that a worker needs to read a DSO's file and code, so that the worker never touches the
 * DSO itself. dso_copy_file makes one.
 */
#pragma once

#include <gelf.h>
#include <stdint.h>

#include "symbols/dso/kind.h"
#include "symbols/find/debug_search.h"

struct dso_file {
	enum dso_kind kind;
	bool is_saved;
	char *path;
	struct shared_search *search;
	struct wanted_file wanted;   /* points to `path` and `search` */
	struct located_file located; /* with duplicates of its own, or NULL */
	enum dso_error error;        /* why the file or its debug information could not be opened */

	/* The members below are set by the DSO's describe_file operation, and may stay zero. */

	/* Opens the file when the DSO does not hold it open. Sets `located`, or else `error`. */
	void (*open)(struct dso_file *file);
	enum dso_error (*locate)(const struct wanted_file *wanted, struct located_file *found); /* for `open` */

	/*
	 * Reads code that is not simply in the ELF file. `elf` may be NULL. Returns NULL on success, and else a message
	 * for the user.
	 */
	const char *(*read_code)(const struct dso_file *file, const struct held_file *elf, uint64_t address,
	                         uint8_t *bytes, size_t size);

	void *data;          /* for `open` and `read_code`; dso_file_destroy frees it */
	uint64_t load_bias;  /* the run-time address of the code minus its address in the file */
	const char *missing; /* the message for when the code cannot be found */
	char *no_lines;      /* the message for when there are no lines; NULL for the usual one */
};

#define MISSING_SINCE_RUN "The file has been changed or deleted since it ran, so its code would be another's."
#define MISSING_HERE "The file that ran is not here, or is another build. --symfs names a folder that has it."

void dso_file_destroy(struct dso_file *file);

/* Opens the file if necessary, and checks that it has not changed. Returns false if it is missing or changed. */
bool dso_file_open(struct dso_file *file);

/* Returns where to look for the separate debug files of an open file. */
struct debug_search dso_file_search(const struct dso_file *file);

/* Opens the debug file that has a feature which the open file lacks. Returns NULL if none is needed or none is found.
 */
struct held_file *dso_file_find_debug(const struct dso_file *file, enum elf_feature feature);
