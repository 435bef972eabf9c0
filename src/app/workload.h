/*
 * The workload is the command that ptop starts and profiles. It is forked early and waits before exec, so that it
 * inherits nothing that ptop sets up later.
 */
#pragma once

#include <sys/types.h>

#include "src/base/error.h"

enum workload_streams {
	STREAMS_SHARED,
	STREAMS_STDOUT_TO_STDERR, /* ptop's own standard output is machine-readable */
	STREAMS_CAPTURED,         /* the screen owns the terminal, so output goes to `output_fd` */
};

struct workload {
	pid_t pid; /* 0 if there is none, or once it has been reaped */
	const char *name;
	int gate_fd;   /* a socket that releases the child, and returns errno if exec fails */
	int output_fd; /* the read end of the output pipe with STREAMS_CAPTURED; non-blocking */
	bool own_group;
};

#define WORKLOAD_NONE ((struct workload){ .gate_fd = -1, .output_fd = -1 })

/* Forks the child, which waits for workload_release. Call this before any thread starts. */
MUST_CHECK bool workload_prepare(struct workload *workload, char *const *argv, enum workload_streams streams,
                                 struct error *error);

/* Lets the child exec the command, and returns once exec has succeeded or failed. */
MUST_CHECK bool workload_release(struct workload *workload, struct error *error);

void workload_signal(const struct workload *workload, int signal);

/*
 * Returns true if the workload ends within the timeout. It is then reaped, and `status` is its exit status as a shell
 * gives it.
 */
bool workload_wait(struct workload *workload, uint64_t timeout_ns, int *status);

/* Returns the exit status as a shell gives it if the workload has ended, else 0. It is not reaped. */
int workload_failure(const struct workload *workload);

/* Sends SIGTERM if the workload still runs, and waits briefly for it. */
void workload_deinit(struct workload *workload);
