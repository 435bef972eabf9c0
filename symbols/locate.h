/*
 * Opens the file that a process really mapped, and its separate debug file. Workers only: any of this can hang.
 *
 * Paths come from the target, so only regular files are opened, without blocking, and links never lead out of the
 * target's root. Whatever is found must prove its identity.
 */
#pragma once

#include <libelf.h>

#include "src/base/file_identity.h"
#include "symbols/trouble.h"

/* A task that has the file mapped, and where. It may have gone by now. */
struct witness {
	int32_t pid, tid;
	uint64_t start, end;
};

struct wanted_file {
	const char *path;
	struct file_identity identity;
	struct witness witness;
	uint64_t mapped_ns; /* a file that is known by its inode must not have changed since */
};

struct located_file {
	int fd;
	int root_fd;         /* the witness's root directory, or -1 */
	uint64_t content_id; /* the same for the same file, however it was identified */
};

/* Sets both descriptors in any case; the caller closes those that are not -1. */
enum trouble locate_file(const struct wanted_file *wanted, struct located_file *found);

/* A descriptor of the debug file, found by build id or debug link, or -1. */
int locate_debug_file(Elf *elf, const char *path, int root_fd);
