/* Tells when the tasks that the user named have all ended. The collector uses it once it runs. */
#pragma once

#include <poll.h>

#include "src/base/vector.h"

struct watched {
	int32_t id;
	bool is_thread;
	uint64_t start_time; /* tells it from a later task with its id */
};

/* A zeroed one watches nothing, and never ends. */
struct target_exit {
	VECTOR(struct watched) tasks;
	VECTOR(struct pollfd) fds; /* one for each task: readable when it ends, or -1 if it has to be looked for */
	int32_t command_pid;
	bool any;
};

void target_exit_deinit(struct target_exit *target_exit);

void target_exit_add(struct target_exit *target_exit, int32_t id, bool is_thread);

/* Its end is the end, whatever else is watched. It must not be reaped before the watch has ended. */
void target_exit_add_command(struct target_exit *target_exit, int32_t pid);

/* Returns the words that announce the end, as a string to free, or NULL. After that it watches nothing. */
char *target_exit_check(struct target_exit *target_exit);

/* False for a zombie too. A process lives as long as any of its threads does. */
bool task_is_alive(int32_t id, bool is_thread);
