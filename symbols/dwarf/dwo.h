/*
 * Split DWARF: finds the full unit of a skeleton unit, in its .dwo file or the program's .dwp. By itself, libdw would
 * open any path that the target names with ptop's rights, block on a pipe for ever, and map a file that can be
 * truncated. So libdw is given a copy in memory.
 */
#pragma once

#include "symbols/dwarf/debug_file.h"

#define MAX_SPLIT_FILE_BYTES (256 * (uint64_t)MIB)

/* Returns the name of the unit's .dwo file, or NULL if the unit is no skeleton. */
const char *dwo_name(Dwarf_Die *unit);

/* Sets `full` to the full unit. Returns false if its file cannot be read. The copy stays until `file` is closed. */
bool dwo_open(struct debug_file *file, Dwarf_Die *unit, const struct debug_finder *finder, Dwarf_Die *full);
