/*
 * Lists the functions of Go's runtime that unwinding must treat specially. They are known by name, because the
 * function IDs of .gopclntab are renumbered from one version to the next, and some of these have none.
 */
#pragma once

#include <stdbool.h>

enum go_role {
	GO_ROLE_UNEXAMINED, /* for callers that cache a role */
	GO_ROLE_NONE,
	GO_ROLE_OUTERMOST,   /* starts a goroutine or a thread */
	GO_ROLE_LEAVES,      /* moves to a stack on which it is the outermost frame, and does not come back */
	GO_ROLE_SWITCHES,    /* may set the stack pointer, as to run its callee on the thread's own stack */
	GO_ROLE_SYSTEMSTACK, /* does so for a function of the runtime */
	GO_ROLE_CALLS_C,     /* does so for a C function */
	GO_ROLE_CALLBACK,    /* returns from the thread's stack to the goroutine's, for C code that calls Go */
	GO_ROLE_SWITCHED,    /* stands in on the goroutine's stack for the function that has left it */
	GO_ROLE_MORESTACK,   /* is called by a prologue, to grow the stack or to be preempted */
	GO_ROLE_SCHEDULES,   /* hands the goroutine to the scheduler, after which another thread may run it */
	GO_ROLE_INJECTED,    /* a signal handler has made it look as if the interrupted instruction had called it */
	GO_ROLE_SIGRETURN
};

/* `name` may be NULL. */
enum go_role go_role_of(const char *name);

/* Whether the stack pointer deltas of such a function may be wrong. */
static inline bool go_role_switches(enum go_role role)
{
	return role == GO_ROLE_LEAVES || role == GO_ROLE_SWITCHES || role == GO_ROLE_SYSTEMSTACK ||
	       role == GO_ROLE_CALLS_C || role == GO_ROLE_MORESTACK;
}
