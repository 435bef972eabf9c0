/* Where to look for code, debug files and source. These are plain values, so that a job can hold its own copy. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	SEARCH_PATH_SIZE = 1024,
	MAX_SOURCE_DIRS = 4
};

/* From --symfs, --vmlinux and --source-dir. Each is empty if it is not given. */
struct search_paths {
	char symfs[SEARCH_PATH_SIZE], vmlinux[SEARCH_PATH_SIZE];
	char source_dirs[MAX_SOURCE_DIRS][SEARCH_PATH_SIZE];
};

/* What is known of the machine and the processes that the code ran on. It decides which files can be trusted. */
struct code_origin {
	bool is_own_command; /* ptop started the tasks, so one that has exited is taken to have had ptop's rights */

	/* The members below are for a recording. */
	bool may_be_this_host; /* its inode numbers may mean something here */
	uint64_t calendar_ns;  /* an inode number identifies only a file that has not changed since this time */
	bool has_this_release; /* it was made on this host, under the kernel release that is running */
};
