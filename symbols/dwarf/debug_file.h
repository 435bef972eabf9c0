/* A file's DWARF, opened for libdw with nothing left for that to look up by path. One thread at a time uses it. */
#pragma once

#include <elfutils/libdw.h>

#include "src/base/vector.h"
#include "symbols/find/debug_search.h"

#define MAX_DEBUG_SECTION_BYTES (4096 * (uint64_t)MIB)

enum {
	STRING_SLACK = 32
};

struct debug_file {
	VECTOR(Elf_Data *) strings; /* its sections of them, which are our own copies */
	Elf *elf;
	Dwarf *dwarf;
	VECTOR(char *) unpacked;
	struct debug_file *shared;  /* what dwz has moved out of it, or NULL */
	struct debug_file *package; /* its .dwp, or NULL */
	bool has_sought_package;
};

/* Reads all that it needs at once, and keeps no descriptor. NULL if libdw can make nothing of the file. */
struct debug_file *debug_file_open(int fd, const struct debug_search *search);

/* With .debug_frame alone. */
struct debug_file *debug_file_open_frames(int fd);

/* The same string, to write STRING_SLACK bytes to for a moment. NULL if there is no such room. */
char *debug_file_find_string(const struct debug_file *file, const char *string);

/* A .dwp, which has its sections read and no `dwarf`: not every libdw takes one. */
struct debug_file *debug_file_open_package(int fd);

void debug_file_close(struct debug_file *file);
