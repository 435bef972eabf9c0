/*
 * What the BPF programs report about waits and system calls. Both compilers read this header, so it uses only
 * fixed-width integers. Ids of tasks are those of ptop's pid namespace, and 0 outside it.
 */
#pragma once

#include "events/bpf/shared.h"

/* A system call is known by its number, plus SYSCALL_IS_COMPAT if it is one of the kernel's 32-bit calls. */
enum {
	NO_SYSCALL = 0x7fff,
	SYSCALL_IS_COMPAT = 0x8000
};

enum resource_kind {
	RESOURCE_NONE,
	RESOURCE_NAMED,      /* a file, a socket or a path; its name can be looked up by the id */
	RESOURCE_ADDRESS,    /* a futex; the id is its address */
	RESOURCE_DESCRIPTOR, /* of which only the number is known; that is the id */
	RESOURCE_UNNAMED     /* new names came too fast, or the name could not be read */
};

enum open_file_type {
	OPEN_FILE_NONE,
	OPEN_FILE_STORED, /* a regular file, a directory or a block device */
	OPEN_FILE_SOCKET,
	OPEN_FILE_PIPE,
	OPEN_FILE_TERMINAL,
	OPEN_FILE_ANONYMOUS, /* such as an eventfd or an epoll instance */
	OPEN_FILE_OTHER
};

enum wait_flag {
	WAIT_FLAG_IO = 1 << 0,              /* the thread is in io_schedule */
	WAIT_FLAG_MEMORY = 1 << 1,          /* it is stalled for memory */
	WAIT_FLAG_UNINTERRUPTIBLE = 1 << 2, /* its state is D */
	WAIT_FLAG_IDLE = 1 << 3,            /* it is a kernel thread that sleeps until there is work */
	WAIT_FLAG_STOPPED = 1 << 4,         /* by a signal, a debugger or a freezer */
	WAIT_FLAG_EXITS = 1 << 5            /* it will never run again */
};

/* What a thread was doing when it blocked. */
struct wait_cause {
	uint64_t resource;
	uint32_t futex_operation; /* in a futex call: its command, with FUTEX_PRIVATE_FLAG */
	uint32_t futex_value;     /* and the value that it expects */
	int32_t owner;            /* the tid that a C library's mutex at that address would have as its owner, or 0 */
	uint16_t syscall;
	uint8_t resource_kind; /* enum resource_kind */
	uint8_t file_type;     /* enum open_file_type */
	uint32_t flags;        /* a mask of enum wait_flag */
	uint32_t unused;
};

enum waker_kind {
	WAKER_NONE,   /* not known, or the CPU was idle */
	WAKER_TARGET, /* a target's thread. With SWITCH_IS_WAKING, the record's sample has its user stack */
	WAKER_OUTSIDE,
	WAKER_KERNEL, /* a kernel thread */
	WAKER_EXIT,   /* a thread that is exiting, or whose process is */
	WAKER_TIMER,
	WAKER_INTERRUPT
};

/* Who woke a thread or, for a thread that resumes, who had its CPU longest while it waited for that. */
struct waker {
	int32_t pid, tid;
	char comm[16];
	uint32_t kind;         /* enum waker_kind */
	uint32_t is_throttled; /* for most of the wait for a CPU, the thread's cgroup had used up its quota */
};

/* A switch record with its cause. SWITCH_IS_PREEMPTED and SWITCH_IS_WOKEN have none, and end after `header`. */
struct cause_record {
	struct switch_record header;
	uint32_t unused;
	union {
		struct wait_cause cause; /* SWITCH_BLOCKS */
		struct waker waker;      /* SWITCH_IS_WAKING and SWITCH_RESUMES */
	};
};

/*
 * The raw data of a sample of a thread's user stack as it leaves a system call. A site stands for the calls of one
 * thread that seem to come from the same code.
 */
struct syscall_sample {
	uint64_t call; /* the sampled call is counted under this site, which no other call has */
	uint64_t site;
	/* How many of the site's other calls this one stands for, on average. It is 0 if it was not drawn at random. */
	uint64_t weight;
};

/* The sum of the calls that agree in all members before `count`, in their time slice, and in their duration_bucket. */
struct syscall_count {
	uint64_t site; /* 0 if there is none */
	uint64_t resource;
	int32_t pid, tid;
	uint16_t syscall, error, cpu;
	uint8_t resource_kind; /* enum resource_kind */
	uint64_t count, total_ns, longest_ns;
	uint64_t last_ns; /* when the last call ended; no earlier than the time of any sample of these calls */
	uint64_t cgroup;
};

/* Durations are grouped in four buckets for each power of two. */
static inline __attribute__((always_inline)) uint32_t duration_bucket(uint64_t ns)
{
	uint32_t shift = 0;

	for (uint32_t step = 32; step; step /= 2)
		shift += ns >> (shift + step) >= 4 ? step : 0;
	return 4 * shift + (uint32_t)(ns >> shift);
}
