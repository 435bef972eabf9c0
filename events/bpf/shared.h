/*
 * The types that the BPF programs and ptop exchange. Both compilers read this header, so it uses only fixed-width
 * integers.
 */
#pragma once

#include <stdint.h>

/* The target's threads are marked in an array with one byte for every possible tid. */
enum {
	MARKS_PER_PAGE = 4096,
	MARK_PAGES = 1024
};

enum target_kind {
	TARGET_ALL,    /* nothing is filtered */
	TARGET_MARKED, /* the threads that ptop has marked */
	TARGET_USER    /* the threads of one effective user */
};

struct target_settings {
	uint32_t kind; /* enum target_kind */
	uint32_t user;
	uint32_t inherit;       /* threads and processes that a target starts are targets too */
	uint32_t pid_namespace; /* the inode number of ptop's pid namespace; 0 for the initial one */
	uint64_t cgroup;        /* with TARGET_ALL: only the tasks in or below the cgroup2 with this id; or 0 */
};

/*
 * The slots of the programs that others reach by a tail call, all of which are raw tracepoint programs. A slot for
 * frames or a site is empty until a runtime needs it, and its program ends with a tail call to the next step.
 */
enum bpf_step {
	STEP_WAKER_FRAMES,
	STEP_WAKER_SAMPLE,
	STEP_SYSCALL_SITE,
	STEP_SYSCALL_COUNT,
	STEP_SYSCALL_FRAMES,
	STEP_SYSCALL_SAMPLE,
	STEP_COUNT
};

enum switch_kind {
	SWITCH_BLOCKS,
	SWITCH_IS_PREEMPTED,
	SWITCH_IS_WOKEN,
	SWITCH_RESUMES,
	SWITCH_IS_WAKING /* written by the waker, before SWITCH_IS_WOKEN and possibly before SWITCH_BLOCKS */
};

/* The raw data of a sample of the BPF output event. The ids are those of ptop's pid namespace. */
struct switch_record {
	int32_t pid, tid;
	uint32_t kind; /* enum switch_kind */
};

enum runtime_record_kind {
	RUNTIME_RECORD_FRAMES, /* belongs to the sample that follows it in the ring */
	RUNTIME_RECORD_CODE    /* describes code that later frames refer to */
};

/* The start of each record about an interpreter. src/runtimes/core/records.h has the rest. */
struct runtime_record {
	uint32_t kind; /* enum runtime_record_kind */
	uint32_t size; /* including this header */

	/* Where the main thread's stack begins, or 0. Above it lie only the arguments and the environment. */
	uint64_t stack_start;
};
