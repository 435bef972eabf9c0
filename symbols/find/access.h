/*
 * Opens a path that a target has chosen: a regular file alone, without blocking, inside the target's root and, when
 * ptop is root, with the target's rights. Workers only: it can hang, and it changes the thread's user for a moment.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* In place of a descriptor of a root directory. */
enum {
	OUR_ROOT = AT_FDCWD
};

enum {
	MAX_GROUPS = 32 /* any more give no rights */
};

/* What a target may read. A plain value; a zeroed one has ptop's own rights. */
struct access {
	bool is_limited;  /* to this user's */
	bool is_confined; /* it has another root directory than ours */
	uid_t user;
	gid_t group, groups[MAX_GROUPS];
	uint32_t group_count;
};

/* False if the task has gone. `root_fd` is its root directory, or -1. */
bool access_of_task(int32_t task, int root_fd, struct access *access);

/* That of whoever owns the file, and so has written the paths in it. */
struct access access_of_owner(const struct stat *status);

/* For a task that has gone: it may read what anybody may. */
struct access access_of_stranger(void);

/* A descriptor, or -1 with errno set. With a `root_fd` of -1, ours serves unless the target is confined. */
int access_open(const struct access *access, int root_fd, const char *path, struct stat *status);

/* The same with ptop's own rights. */
int access_open_own(int root_fd, const char *path, struct stat *status);
