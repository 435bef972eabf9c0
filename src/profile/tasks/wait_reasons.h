/*
 * A reason says what a thread waits for, more finely than its kind of wait. The kernel's functions on the stack tell
 * most reasons. Every kind of lock looks alike there, so for those the functions of its library tell.
 */
#pragma once

#include "events/bpf/causes.h"
#include "src/base/util.h"

/* If the kernel's frames imply several reasons, the first in this list holds. */
enum wait_reason {
	REASON_NONE,
	REASON_STOPPED,
	REASON_MEMORY,
	REASON_PAGE_FAULT,
	REASON_FILE_LOCK,
	REASON_KERNEL_LOCK,
	REASON_SEMAPHORE,
	REASON_FUTEX, /* of a library that ptop does not know */
	REASON_POLL,
	REASON_ACCEPT,
	REASON_PIPE,
	REASON_TERMINAL,
	REASON_DISK,
	REASON_NETWORK,
	REASON_TIMER,
	REASON_SIGNAL,
	REASON_CHILD,
	REASON_OTHER,
	REASON_UNKNOWN,

	/* No kernel function implies these. */
	REASON_MUTEX,
	REASON_RWLOCK,
	REASON_CONDITION,
	REASON_JOIN,
	REASON_GIL,
	REASON_WORK, /* a thread of the kernel or of the JVM has none */
	REASON_CPU,
	REASON_THROTTLED,
	REASON_COUNT
};

const char *wait_reason_name(enum wait_reason reason);

/* Returns REASON_NONE for a name that is not known. */
enum wait_reason wait_reason_of_name(const char *name);

enum urgency {
	MAY_BE_IDLE,  /* a read from a socket can wait for a reply, or for the next request */
	IS_IDLE,      /* the thread has nothing to do, or has chosen to wait */
	IS_CONTENTION /* it has work, and needs a lock, a device or a CPU for that */
};

enum urgency wait_reason_urgency(enum wait_reason reason);

/* Returns REASON_OTHER if the function implies no reason. */
enum wait_reason wait_reason_of_kernel_function(const char *name);

/* What a function of a lock's library, or a wrapper of system calls, says about a wait. */
struct library_function {
	enum wait_reason reason; /* REASON_NONE if it implies none */
	bool is_wrapper;         /* its caller is the function that users know */
};

/* `name` is demangled. */
struct library_function library_function_of(const char *name);

/*
 * Returns the reason of a blocked thread from those of its kernel frames and of its outermost library function, and
 * from its cause, which may be zeroed. `is_in_libc` says that the C library made the system call for a lock of its own.
 */
enum wait_reason wait_reason_combine(enum wait_reason of_kernel, enum wait_reason of_library, bool is_in_libc,
                                     const struct wait_cause *cause);
