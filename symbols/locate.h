/*
 * Opens the file that a process really mapped, and its separate debug file. Workers only: any of this can hang.
 *
 * Paths come from the target, so only regular files are opened, without blocking, and links never lead out of the
 * target's root. Whatever is found must prove its identity.
 */
#pragma once

#include <fcntl.h>
#include <libelf.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "symbols/search.h"
#include "symbols/trouble.h"

/* In place of a descriptor of a root directory. */
enum {
	OUR_ROOT = AT_FDCWD
};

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
	const char *symfs;  /* a folder that may have a copy; NULL or empty for none */
	struct recording_origin recording;
};

struct located_file {
	int fd;
	int root_fd; /* the witness's root directory, or -1 */
	struct build_id build_id;
	uint64_t stamp;      /* tells if it is written to later */
	uint64_t content_id; /* the same for the same file, however it was identified */
};

/* Sets both descriptors in any case; the caller closes those that are not -1. */
enum trouble locate_file(const struct wanted_file *wanted, struct located_file *found);

/* Of the open file as it is now. */
uint64_t locate_stamp(int fd);

/* These give a descriptor or -1. The first is of the task's root directory. */
int locate_root(const struct witness *witness);
int locate_open(int root_fd, const char *path, struct stat *status);

/* Where perf keeps what it has for a build id, with `ending` after it. To free; NULL if there is no such place. */
char *locate_in_cache(const struct build_id *id, const char *ending);

/* The file of a saved profile, here or below `symfs`. It must have the build id or, with none, the size and time. */
int locate_saved(const char *path, const struct located_file *known, const char *symfs);

struct debug_search {
	const char *path; /* of the file that it is for */
	int root_fd;      /* -1 for none but ours */
	const char *symfs;
	bool (*is_useful)(Elf *candidate);
};

/* The separate debug file, by build id or debug link, or an unstripped copy below `symfs`. */
int locate_debug_file(Elf *elf, const struct debug_search *search);

/* The file that dwz shares between debug files, by its build id and the link to it. */
int locate_by_build_id(const struct build_id *id, const char *link, const struct debug_search *search);
