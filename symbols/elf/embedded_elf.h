/* Finds an ELF file that is mapped from within another file, as a library is from an uncompressed zip. */
#pragma once

#include "src/base/util.h"

#define MAX_EMBEDDED_BYTES (256 * MIB)

/* Returns the size of the embedded file that has code at `offset`, and sets its start. Returns 0 if there is none. */
uint64_t embedded_find(int fd, uint64_t offset, uint64_t *start);
