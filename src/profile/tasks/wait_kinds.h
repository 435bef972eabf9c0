/* Classifies what a thread waits for, by the kernel functions on its stack. */
#pragma once

enum wait_kind {
	WAIT_NONE, /* the thread is running */
	WAIT_LOCK,
	WAIT_SLEEP,
	WAIT_IO,
	WAIT_CHILD,
	WAIT_GIL, /* for an interpreter's global lock; its address tells, and no kernel function */
	WAIT_OTHER,
	WAIT_UNKNOWN, /* the kernel's stack or symbols are hidden from this user */
	WAIT_CPU,
	WAIT_KIND_COUNT
};

const char *wait_kind_name(enum wait_kind kind);

/* Returns WAIT_OTHER if the function implies no kind of wait. The innermost function that implies one decides. */
enum wait_kind wait_kind_of_function(const char *name);
