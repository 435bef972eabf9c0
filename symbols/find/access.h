/*
 * Safely opens a path that a target has chosen: only a regular file, without blocking, inside the target's root and,
 * when ptop is root, with the target's rights. Workers only: a file system can hang, and the thread's user changes for
 * a moment.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Stands for ptop's own root directory where a `root_fd` is expected. */
enum {
	OUR_ROOT = AT_FDCWD
};

enum {
	MAX_GROUPS = 32 /* further groups are ignored, and give no rights */
};

/* What a target may read. It is a plain value, and a zeroed one has ptop's own rights. */
struct access {
	bool is_limited;  /* to the rights of `user` and the groups */
	bool is_confined; /* the target has another root directory than ptop */
	uid_t user;
	gid_t group, groups[MAX_GROUPS];
	uint32_t group_count;
};

/* Reads a task's rights. Returns false if the task has gone. `root_fd` is its root directory, or -1. */
bool access_of_task(int32_t task, int root_fd, struct access *access);

/* Returns the rights of a file's owner, who has chosen the paths in that file. */
struct access access_of_owner(const struct stat *status);

/* Returns the rights for a task that has gone: it may read what anybody may. */
struct access access_of_nobody(void);

/*
 * Returns a descriptor, or -1 with errno set. A `root_fd` of -1 means ptop's root, and fails if the target is confined.
 */
int access_open(const struct access *access, int root_fd, const char *path, struct stat *status);

/* Works as access_open does, but with ptop's own rights. */
int access_open_own(int root_fd, const char *path, struct stat *status);
