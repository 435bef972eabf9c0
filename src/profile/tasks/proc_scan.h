/* Reads from /proc what records would have told about a process that was already running. It can block: use a worker.
 */
#pragma once

#include <sys/types.h>

#include "src/profile/tasks/proc_blocked.h"
#include "src/profile/tasks/task_labels.h"

#define ANY_USER ((uid_t)-1)

struct scan_request {
	int32_t pid;
	uid_t only_user; /* a process of another user is not looked into */
	bool wants_maps, wants_memory, wants_children, wants_cgroup;
	struct sleeper_request sleepers;
};

struct scanned_thread {
	int32_t tid;
	char comm[COMM_SIZE];
	struct sleeper sleeper;
};

struct scanned_map {
	struct mapped_range range;
	char *path;
	bool is_executable;
};

struct scan {
	struct scan_request request;
	uint64_t began_ns, ended_ns;
	bool other_user;
	VECTOR(struct scanned_thread) threads; /* none if it has gone */
	VECTOR(struct scanned_map) maps;       /* the executable ones, or with wants_memory all */
	id_vector children;
	char *cgroup;
	uint64_t cgroup_id; /* if sleepers were wanted; else 0 */
};

/* Fills in a scan that holds only its request. */
void scan_run(struct scan *scan);
void scan_deinit(struct scan *scan);

/* The effective user of a task, or ANY_USER if it has gone. */
uid_t scan_user(int32_t pid);
