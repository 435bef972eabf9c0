/* What the BPF programs and ptop pass to each other. Both compilers read this, so it has fixed-width integers alone. */
#pragma once

#include <stdint.h>

/* The target's threads are marked in an array that has a byte for every id that Linux can give. */
enum {
	MARKS_PER_PAGE = 4096,
	MARK_PAGES = 1024
};

enum target_kind {
	TARGET_ALL,    /* nothing is filtered */
	TARGET_MARKED, /* the threads that ptop has marked */
	TARGET_USER    /* those of an effective user */
};

struct target_settings {
	uint32_t kind; /* enum target_kind */
	uint32_t user;
	uint32_t inherit;       /* what a target starts is a target too */
	uint32_t pid_namespace; /* the inode number of ptop's; 0 for the first */
};

enum switch_kind {
	SWITCH_BLOCKS,
	SWITCH_IS_PREEMPTED,
	SWITCH_IS_WOKEN,
	SWITCH_RESUMES
};

/* The raw data of a sample of the output event. Ids are those of ptop's pid namespace. */
struct switch_record {
	int32_t pid, tid;
	uint32_t kind; /* enum switch_kind */
};
