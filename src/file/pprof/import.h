/*
 * The input of every step of reading a pprof file: the decoded file, its string table and ptop's notes. It also records
 * whether any step has found the file damaged.
 */
#pragma once

#include <jansson.h>

#include "src/file/pprof/file.h"
#include "src/profile/archive/archive.h"

struct import {
	struct pprof_file file;
	struct archive *archive; /* that the steps fill; the caller owns it */
	const char **strings;    /* the file's string table, interned in the archive */
	json_t *notes;           /* NULL if another program wrote the file, or has rewritten it */
	bool is_damaged;         /* stays set, so that a step need not test each access */
};

/* Reads the file. The import must not move, and needs import_deinit whether or not this succeeds. */
MUST_CHECK bool import_init(struct import *import, int fd, struct archive *archive, struct error *error);
void import_deinit(struct import *import);

/* Marks the file as damaged unless the condition holds. Returns the condition. */
static inline bool import_check(struct import *import, bool condition)
{
	import->is_damaged |= !condition;
	return condition;
}

/* Returns a string of the file's string table. For an index out of range, marks the file as damaged and returns "". */
static inline const char *import_string(struct import *import, int64_t index)
{
	return import_check(import, (uint64_t)index < import->file.tables->n_string_table) ? import->strings[index]
	                                                                                   : "";
}
