/* Reads a process's command line, parent and start from /proc. That can hang, so it belongs on a worker. */
#pragma once

#include "src/profile/tasks/process_info.h"

struct command_request {
	bool wants_start, wants_text;
	bool follows_exec;      /* the kernel may not have set up the arguments yet */
	uint64_t within_cgroup; /* a process outside the cgroup with this id is skipped; or 0 */
};

struct scanned_command {
	char *text;       /* to free; NULL if there is none */
	int64_t start_ns; /* a clock time, or UNKNOWN_TIME */
	int32_t ppid;
};

struct scanned_command proc_command_read(int32_t pid, const struct command_request *request);

/*
 * Joins arguments that each end with a zero byte, and returns a text of less than MAX_COMMAND_LINE bytes to free, or
 * NULL if they are blank. "..." stands for what is left out. `is_cut` says that there are more than these.
 */
char *command_line_join(const char *arguments, size_t size, bool is_cut);
