/* Where else the user says that code and source are. A plain value, so that a job can hold its own copy. */
#pragma once

#include "src/base/util.h"

enum {
	SEARCH_PATH_SIZE = 1024,
	MAX_SOURCE_DIRS = 4
};

/* Each is empty if it is not given. */
struct search_paths {
	char symfs[SEARCH_PATH_SIZE], vmlinux[SEARCH_PATH_SIZE];
	char source_dirs[MAX_SOURCE_DIRS][SEARCH_PATH_SIZE];
};
