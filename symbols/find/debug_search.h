/* Finds the separate debug files of a file that has been located. Workers only. */
#pragma once

#include <gelf.h>

#include "symbols/find/locate.h"

struct debug_search {
	const char *path;                /* of the file whose debug files are wanted */
	const struct located_file *file; /* for its root and its access */
	const char *symfs;
	bool (*is_useful)(Elf *candidate);
};

/*
 * Opens the separate debug file, by build id or debug link, or an unstripped copy below `symfs`. Returns -1 for none.
 */
int locate_debug_file(Elf *elf, const struct debug_search *search);

/* Opens the file that dwz shares between debug files, by its build id and the link to it. Returns -1 for none. */
int locate_by_build_id(const struct build_id *id, const char *link, const struct debug_search *search);
