/*
 * Opens the file that a process really mapped. Workers only: any of this can hang.
 *
 * Paths come from the target, so they are opened through symbols/helpers/safe_open.h, and whatever is found must prove
 * its identity.
 */
#pragma once

#include "src/base/file_identity.h"
#include "symbols/dso_error.h"
#include "symbols/helpers/held_file.h"
#include "symbols/search.h"

/* A task that has the file mapped, and where. It may have gone by now. */
struct mapping_owner {
	int32_t pid, tid;
	uint64_t start, end;
};

struct wanted_file {
	const char *path;
	struct file_identity identity;
	struct mapping_owner owner;
	uint64_t mapped_ns; /* a file that is known by its inode must not have changed since */
	const char *symfs;  /* a folder that may have a copy; NULL or empty for none */
	struct code_origin origin;
};

struct located_file {
	struct held_file *file; /* NULL while it is not open */
	struct held_file *root; /* the mapping owner's root directory, or NULL */
	struct access access;   /* for the paths that are in the file */
	struct build_id build_id;
	uint64_t stamp;      /* from locate_stamp, to detect later writes */
	uint64_t start;      /* of the ELF file within the one that was mapped; usually 0 */
	bool is_in_our_root; /* the target is confined, but ptop sees the same file at the same path */
	bool is_unproven;    /* it is from --symfs, and nothing shows that it is the file that ran */
	uint64_t content_id; /* the same for the same file, however it was identified */
};

static inline void located_file_close(struct located_file *located)
{
	held_file_close(&located->file);
	held_file_close(&located->root);
}

/*
 * These open the file of a process on this machine, and that of a process in a recording. The caller closes `found` in
 * any case.
 */
enum dso_error locate_running(const struct wanted_file *wanted, struct located_file *found);
enum dso_error locate_recorded(const struct wanted_file *wanted, struct located_file *found);

/* Returns a hash of the open file's size and modification time, or 0 on failure. */
uint64_t locate_stamp(const struct held_file *file);

/* Returns the task's root directory, or NULL. */
struct held_file *locate_root(const struct mapping_owner *owner);

/* Reads the rights of a task whose root directory this is. Returns false if the task has gone. */
bool locate_access(int32_t task, const struct held_file *root, struct access *access);

/* Opens a path that is in the file, with its target's rights and in its target's root. */
struct held_file *locate_open_path(const struct located_file *from, const char *path);

/* Returns a path such as ".build-id/12/3456", to free. */
char *locate_build_id_path(const struct build_id *id);

/*
 * Returns the path of a build id in perf's cache, followed by `ending`, to free. Returns NULL if there is no such path.
 */
char *locate_in_cache(const struct build_id *id, const char *ending);

/*
 * Opens the file of a saved profile, at `path` or below `symfs`. It must have the build id of `known` or, without one,
 * its stamp. Sets the file and the access of `known`.
 */
bool locate_saved(const char *path, struct located_file *known, const char *symfs);
