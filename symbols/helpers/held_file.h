/*
 * A file or a directory that the opener holds open for ptop. It stands in for a descriptor, and like one it can be
 * duplicated and closed by any thread. All else can hang, and is for workers only.
 *
 * A function that fails sets errno. Each takes NULL for a file that is not open, and then fails with EBADF.
 */
#pragma once

#include <sys/stat.h>

#include "symbols/helpers/access.h"
#include "symbols/helpers/channel.h"

struct held_file;

#define AUTO_HELD __attribute__((cleanup(held_file_close)))

/*
 * Opens a regular file, with these rights, below a root directory from held_file_open_root. If that is NULL, the path
 * is in ptop's own root. See safe_open.h.
 */
struct held_file *held_file_open(const struct access *access, const struct held_file *root, const char *path);
struct held_file *held_file_open_root(const char *path);

/* Has the opener run a function that returns a descriptor or a negative errno. It gets a copy of the argument. */
struct held_file *held_file_open_with(int (*open_file)(const void *argument), const void *argument, size_t size);

/* These make a file in memory. A copy has the times of the original, which locate_stamp depends on. */
struct held_file *held_file_of_bytes(const void *bytes, size_t size);
struct held_file *held_file_copy(const struct held_file *file, uint64_t start, size_t size);

struct held_file *held_file_dup(struct held_file *file);

/* Sets `*file` to NULL. It never waits, and leaves errno as it is. */
void held_file_close(struct held_file **file);

static inline struct held_file *held_file_take(struct held_file **file)
{
	struct held_file *const taken = *file;

	*file = NULL;
	return taken;
}

struct held_status {
	struct stat stat;
	bool is_our_root;
	bool has_other_device; /* its file system reports another device to stat than in mappings */
};

/* Returns the status at the time of opening. The file must be open. */
const struct held_status *held_file_status(const struct held_file *file);

/* Returns a number that is the same for the files, and their copies, that one user has on one file system. */
uint64_t held_file_owner(const struct held_file *file);

MUST_CHECK bool held_file_stat(const struct held_file *file, struct stat *status);
MUST_CHECK bool held_file_generation(const struct held_file *file, uint32_t *generation);

/* Returns the number of bytes read, which is 0 after a failure. */
size_t held_file_read(const struct held_file *file, void *bytes, size_t size, uint64_t offset);

/* Has the opener send a call to the other end of a socket, with MAX_PASSED_FDS files of which any may be NULL. */
MUST_CHECK bool held_files_send_call(int socket, helper_function *function, const struct held_file *const *files);
