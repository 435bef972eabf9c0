/* Compiles a file's call frame information into flat tables. Parsers only. */
#pragma once

#include "symbols/dwarf/cfi.h"

/*
 * Reads .eh_frame, and .gopclntab or else .debug_frame. That is taken from the debug file if `debug_fd` is not -1.
 * Returns NULL if the file is no ELF file.
 */
struct cfi *cfi_compile(int fd, int debug_fd);
