/* Detects when all the tasks that the user named have exited. Once the collector runs, only it uses this module. */
#pragma once

#include <poll.h>

#include "src/base/vector.h"

struct watched_task {
	int32_t id;
	bool is_thread;
	uint64_t start_time; /* distinguishes the task from a later one with the same id */
};

/* A zeroed struct watches nothing, and never reports an exit. */
struct target_exit {
	VECTOR(struct watched_task) tasks;
	VECTOR(struct pollfd) fds; /* a pidfd for each task, or -1 if the task has to be polled in /proc */
	int32_t command_pid;
	bool any;
};

void target_exit_deinit(struct target_exit *target_exit);

void target_exit_add(struct target_exit *target_exit, int32_t id, bool is_thread);

/* The command's exit ends the run, whatever else is watched. Do not reap the command while it is watched. */
void target_exit_add_command(struct target_exit *target_exit, int32_t pid);

/* Returns a message that announces the exit, or NULL. The caller frees it. After a message, nothing is watched. */
char *target_exit_check(struct target_exit *target_exit);

/* Returns false for a zombie too. A process is alive as long as any of its threads is. */
bool task_is_alive(int32_t id, bool is_thread);
