/*
 * Where batch mode writes. Signals are blocked and read from a descriptor, so a plain write to a pipe that nobody
 * reads could never be interrupted. This stream waits for room and for signals together.
 */
#pragma once

#include "src/base/error.h"

/* It must not move while it is open. */
struct output {
	FILE *stream;
	const char *name;
	int fd;
	int code;        /* the errno of the first failure */
	bool is_file;    /* a regular one, which never makes us wait */
	bool is_stale;   /* it still holds what it held before the run */
	int signal_fd;   /* only polled; the owner reads it */
	bool in_a_hurry; /* set by the owner once it has read a signal */
};

/* `path` is NULL for standard output. A file is opened now, to fail early, but emptied only by the first write. */
MUST_CHECK bool output_open(struct output *output, const char *path, int signal_fd, struct error *error);

MUST_CHECK bool output_flush(struct output *output, struct error *error);

/* Sets `error` only if it fails. */
MUST_CHECK bool output_close(struct output *output, struct error *error);
