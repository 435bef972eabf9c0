/*
 * The full unit of a skeleton, from its .dwo file or its .dwp. Left to itself libdw would open whatever the target
 * names, with our rights, wait on a pipe for ever, and map a file that can be cut short under it. So it is given a copy
 * in memory.
 */
#pragma once

#include "symbols/dwarf/debug_file.h"

#define MAX_SPLIT_FILE_BYTES (256 * (uint64_t)MIB)

/* NULL unless the unit is a skeleton. */
const char *dwo_name(Dwarf_Die *unit);

/* False if its file cannot be had. The copy stays until the debug file is closed. */
bool dwo_open(struct debug_file *file, Dwarf_Die *unit, const struct debug_search *search, Dwarf_Die *full);
