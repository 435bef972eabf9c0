/* Where else the user says that code and source are. A plain value, so that a job can hold its own copy. */
#pragma once

#include "src/base/file_identity.h"
#include "src/base/util.h"

enum {
	SEARCH_PATH_SIZE = 1024,
	MAX_SOURCE_DIRS = 4
};

/* Where and when a recording was made, whose processes cannot be looked into. */
struct recording_origin {
	bool is_set;           /* the code is that of a recording */
	bool may_be_here;      /* on this machine, whose inodes then mean something... */
	uint64_t calendar_ns;  /* ...if their files have not changed since this time */
	bool has_this_release; /* on this machine, with a kernel of this one's name */
	bool is_this_boot;
	struct build_id kernel_id;
};

/* Each is empty if it is not given. */
struct search_paths {
	char symfs[SEARCH_PATH_SIZE], vmlinux[SEARCH_PATH_SIZE];
	char source_dirs[MAX_SOURCE_DIRS][SEARCH_PATH_SIZE];
	struct recording_origin recording;
	bool trusts_the_gone; /* a task whose user can no longer be seen has ptop's rights, as ptop has started it */
};
