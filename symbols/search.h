/* Where to look for code, debug files and source. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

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

/* One copy of the paths for a pool and all its jobs, of which there may be thousands, and which may outlive it. */
struct shared_search {
	struct search_paths paths;
	_Atomic uint32_t owners;
};

static inline struct shared_search *shared_search_dup(struct shared_search *search)
{
	search->owners++;
	return search;
}

static inline void shared_search_release(struct shared_search *search)
{
	if (!--search->owners)
		free(search);
}
