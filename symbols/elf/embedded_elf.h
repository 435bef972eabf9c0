/* Opens an ELF file that is mapped from within another file, as a library is from an uncompressed zip. Workers only. */
#pragma once

#include <stdint.h>

/*
 * Copies the embedded file that has code at `offset` into a memfd, and sets `start` to its offset in the outer file.
 * Returns -1 if there is none.
 */
int embedded_open(int fd, uint64_t offset, uint64_t *start);
