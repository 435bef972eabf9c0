/*
 * Opens a file's DWARF for libdw in such a way that libdw never opens a path itself. Only one thread at a time may use
 * a debug_file.
 */
#pragma once

#include <elfutils/libdw.h>

#include "src/base/vector.h"
#include "symbols/find/debug_search.h"

#define MAX_DEBUG_SECTION_BYTES (4096 * (uint64_t)MIB)

enum {
	STRING_SLACK = 32
};

struct debug_file {
	VECTOR(Elf_Data *) strings; /* the string sections, which are writable copies */
	Elf *elf;
	Dwarf *dwarf;
	VECTOR(char *) buffers;
	struct debug_file *shared;  /* the file that dwz has moved shared entries to, or NULL */
	struct debug_file *package; /* its .dwp, or NULL */
	bool has_searched_package;
};

/* Reads all needed sections at once, and keeps no descriptor. Returns NULL if libdw cannot use the file. */
struct debug_file *debug_file_open(int fd, const struct debug_search *search);

/* Opens a file for its .debug_frame alone. */
struct debug_file *debug_file_open_frames(int fd);

/*
 * Returns a writable pointer to a string of the file, at which STRING_SLACK bytes may be overwritten for a moment.
 * Returns NULL if there is not that much room.
 */
char *debug_file_find_string(const struct debug_file *file, const char *string);

/* Opens a .dwp file. Its sections are read but `dwarf` stays NULL, as not every libdw accepts a package. */
struct debug_file *debug_file_open_package(int fd);

void debug_file_close(struct debug_file *file);
