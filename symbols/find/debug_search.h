/* Finds the separate debug files of a file that has been located. Workers only. */
#pragma once

#include "symbols/find/locate.h"
#include "symbols/parse/elf_calls.h"

struct debug_search {
	const char *path;                /* of the file whose debug files are wanted */
	const struct located_file *file; /* for its root and its access */
	const char *symfs;
};

/*
 * Opens the separate debug file that has a feature, by build id or debug link, or an unstripped copy below `symfs`.
 * Returns NULL for none.
 */
struct held_file *locate_debug_file(const struct elf_summary *summary, enum elf_feature feature,
                                    const struct debug_search *search);

/* Opens the file that dwz shares between debug files, by its build id and the link to it. Returns NULL for none. */
struct held_file *locate_by_build_id(const struct build_id *id, const char *link, const struct debug_search *search);
