/* Converts the mappings, functions and locations of a pprof file to an archive's DSOs, functions and locations. */
#pragma once

#include "src/file/pprof/import.h"

/* The range of archive locations for one pprof location: one for each of its lines, the innermost inlined first. */
struct imported_location {
	uint64_t id; /* pprof's; 0 is the placeholder for samples without a location in another program's file */
	uint32_t first, count;
};

/* Also fills `locations`, a map of struct imported_location by id, which the caller has initialized. */
void import_code(struct import *import, struct map *locations);
