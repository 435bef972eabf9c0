/* DWARF packages: the .dwp files that hold all the .dwo files of a program. Workers only. */
#pragma once

#include <stdint.h>

#include "symbols/dwarf/debug_file.h"

/* Rebuilds the .dwo file of the unit with this id in a memfd. Returns -1 if the package lacks the unit. */
int dwp_extract(struct debug_file *package, uint64_t id);
