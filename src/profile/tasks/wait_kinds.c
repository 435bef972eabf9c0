#include "src/profile/tasks/wait_kinds.h"

#include <string.h>

enum {
	MAX_SUBSTRINGS = 28
};

/* The table has substrings, because function names change from one kernel version to the next. */
static const struct {
	const char *name;
	const char *substrings[MAX_SUBSTRINGS];
} kinds[WAIT_KIND_COUNT] = {
	[WAIT_NONE] = { "running", { NULL } },
	[WAIT_LOCK] = { "lock",
	                { "futex", "mutex_lock", "rwsem", "__down", "semtimedop", "locks_lock", "_flock", "setlk" } },
	[WAIT_SLEEP] = { "sleep", { "nanosleep", "sys_pause", "sigsuspend", "sigtimedwait", "msleep" } },
	[WAIT_IO] = { "io", { "io_schedule",      "poll",       "select",    "pipe_",    "sk_wait",  "sock_",
	                      "unix_stream",      "wait_woken", "tty_",      "_read",    "_write",   "fsync",
	                      "sys_sync",         "recv",       "sendmsg",   "sendfile", "accept",   "connect",
	                      "io_uring",         "io_cqring",  "getevents", "mm_fault", "sys_open", "fifo_open",
	                      "wait_for_partner", "mq_timed",   "msgrcv" } },
	[WAIT_CHILD] = { "child", { "do_wait", "kernel_clone", "_do_fork" } },
	[WAIT_GIL] = { "gil", { NULL } },
	[WAIT_OTHER] = { "other", { NULL } },
	[WAIT_UNKNOWN] = { "unknown", { NULL } },
	[WAIT_CPU] = { "cpu", { NULL } },
};

const char *wait_kind_name(enum wait_kind kind)
{
	return kinds[kind].name;
}

enum wait_kind wait_kind_of_function(const char *name)
{
	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
		for (size_t i = 0; i < MAX_SUBSTRINGS && kinds[kind].substrings[i]; i++)
			if (strstr(name, kinds[kind].substrings[i]))
				return kind;
	return WAIT_OTHER;
}
