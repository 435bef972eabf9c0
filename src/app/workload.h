/* The command that ptop starts. It is forked first and held, so that it inherits nothing that ptop sets up later. */
#pragma once

#include <sys/types.h>

#include "src/base/error.h"

enum workload_streams {
	STREAMS_SHARED,
	STREAMS_STDOUT_TO_STDERR, /* our own output is for a program to read */
	STREAMS_CAPTURED,         /* the screen has the terminal */
};

struct workload {
	pid_t pid; /* 0 if there is none, or once it has been reaped */
	const char *name;
	int gate_fd;   /* lets it go, and tells if exec failed */
	int output_fd; /* when captured; never blocks */
	bool own_group;
};

#define WORKLOAD_NONE ((struct workload){ .gate_fd = -1, .output_fd = -1 })

/* Call before any thread starts. */
MUST_CHECK bool workload_prepare(struct workload *workload, char *const *argv, enum workload_streams streams,
                                 struct error *error);

/* Returns once it has executed. */
MUST_CHECK bool workload_release(struct workload *workload, struct error *error);

void workload_signal(const struct workload *workload, int signal);

/* Reaps it if it ends within the time, and gives its status as a shell would. */
bool workload_wait(struct workload *workload, uint64_t timeout_ns, int *status);

/* Asks it to end, if it still runs. */
void workload_deinit(struct workload *workload);
