/* An ELF file that is mapped from within another file, as a library is from an uncompressed zip. Workers only. */
#pragma once

#include <stdint.h>

/* A copy in memory of the one whose code has this offset, and where it starts in the outer file. -1 if there is none.
 */
int embedded_open(int fd, uint64_t offset, uint64_t *start);
