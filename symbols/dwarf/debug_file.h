/*
 * Opens a file's DWARF for libdw in such a way that libdw never opens a path itself. Only one thread at a time may use
 * a debug_file.
 */
#pragma once

#include <elfutils/libdw.h>

#include "src/base/vector.h"
#include "symbols/elf/elf_file.h"

#define MAX_DEBUG_SECTION_BYTES (4096 * (uint64_t)MIB)

enum {
	STRING_SLACK = 32
};

/* Gets the further files that debug information names. Both functions return a descriptor, or -1. */
struct debug_finder {
	const char *path; /* of the program */
	int (*open_path)(void *context, const char *path);
	int (*open_shared)(void *context, const struct build_id *id, const char *link); /* the file of dwz */
	void *context;
};

struct debug_file {
	VECTOR(Elf_Data *) strings; /* the string sections, in copies or mapped from the file */
	Elf *elf;
	Dwarf *dwarf;
	VECTOR(char *) buffers;
	struct debug_file *shared;  /* the file that dwz has moved shared entries to, or NULL */
	struct debug_file *package; /* its .dwp, or NULL */
	bool has_searched_package;
};

/* Maps the file, and keeps no descriptor. Returns NULL if libdw cannot use the file. */
struct debug_file *debug_file_open(int fd, const struct debug_finder *finder);

/* Opens a file for its .debug_frame alone. `dwarf` stays NULL. */
struct debug_file *debug_file_open_frames(int fd);

/*
 * Returns a writable pointer to a string of the file, at which STRING_SLACK bytes may be overwritten for a moment.
 * Returns NULL if there is not that much room.
 */
char *debug_file_find_string(const struct debug_file *file, const char *string);

/* Opens a .dwp file. Its sections are read but `dwarf` stays NULL, as not every libdw accepts a package. */
struct debug_file *debug_file_open_package(int fd);

void debug_file_close(struct debug_file *file);
