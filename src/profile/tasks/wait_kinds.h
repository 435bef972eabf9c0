/* What a thread waits for, as the kernel functions on its stack tell. */
#pragma once

enum wait_kind {
	WAIT_NONE, /* it runs */
	WAIT_LOCK,
	WAIT_SLEEP,
	WAIT_IO,
	WAIT_CHILD,
	WAIT_OTHER,
	WAIT_UNKNOWN, /* the kernel's stack or its names are hidden */
	WAIT_CPU,
	WAIT_KIND_COUNT
};

const char *wait_kind_name(enum wait_kind kind);

/* WAIT_OTHER if this function does not tell. The innermost one that does decides. */
enum wait_kind wait_kind_of_function(const char *name);
