/* DWARF packages: the .dwp files that hold all the .dwo files of a program. Workers only. */
#pragma once

#include <stdint.h>

#include "symbols/dwarf/debug_file.h"

/* The unit with this id, as the .dwo file that it came from, in memory. -1 if the package lacks it. */
int dwp_extract(struct debug_file *package, uint64_t id);
