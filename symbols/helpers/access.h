/* The rights with which a path is opened that a target has chosen. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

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

/* Reads a task's rights. Returns false if the task has gone. */
bool access_of_task(int32_t task, bool is_confined, struct access *access);

/* Returns the rights of a file's owner, who has chosen the paths in that file. */
struct access access_of_owner(const struct stat *status);

/* Returns the rights for a task that has gone: it may read what anybody may. */
struct access access_of_nobody(void);

#define OWN_ACCESS (&(const struct access){ 0 })
