/*
 * A scan reads from /proc what sideband records would have said about a process that was already running: its threads,
 * mappings, children and cgroup. A scan can block, so run it on a worker (scanner.h).
 */
#pragma once

#include <sys/types.h>

#include "src/profile/tasks/proc_blocked.h"
#include "src/profile/tasks/proc_command.h"
#include "src/profile/tasks/task_labels.h"

#define ANY_USER ((uid_t)-1)

struct scan_request {
	int32_t pid;
	uid_t only_user; /* a process of any other user is skipped; may be ANY_USER */
	bool wants_maps, wants_memory, wants_children, wants_cgroup;
	struct blocked_request blocked;
	struct command_request command;
};

/* Whether the scan reads only what `command` asks for. */
static inline bool scan_is_of_command(const struct scan_request *request)
{
	return request->command.wants_start || request->command.wants_text;
}

struct scanned_thread {
	int32_t tid;
	char comm[COMM_SIZE];
	struct blocked_state blocked;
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
	VECTOR(struct scanned_thread) threads; /* empty if the process has exited */
	VECTOR(struct scanned_map) maps;       /* the executable mappings, or all of them with `wants_memory` */
	id_vector children;
	char *cgroup;
	uint64_t cgroup_id; /* 0 unless request.blocked.is_wanted */
	struct scanned_command command;
};

/* Fills in a scan, which must be zero except for its request. */
void scan_run(struct scan *scan);
void scan_deinit(struct scan *scan);

/* Returns the effective user of a task, or ANY_USER if the task has exited. */
uid_t scan_user(int32_t pid);
