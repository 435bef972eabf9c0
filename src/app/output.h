/*
 * The stream that batch mode writes to. Signals are blocked and read from a signalfd, so a plain write to a pipe that
 * nobody reads could never be interrupted. This stream waits for room and for signals together.
 */
#pragma once

#include "src/base/error.h"

/* An output must not move while it is open. */
struct output {
	FILE *stream;
	const char *name;
	int fd;
	int code;              /* the errno of the first failure */
	bool is_file;          /* a regular file, so a write never waits for a reader */
	bool needs_truncation; /* the file still has its contents from before the run */
	int signal_fd;         /* only polled; the owner reads it */
	bool is_interrupted;   /* a signal has arrived */
};

/* `path` is NULL for standard output. A file is opened now, to fail early, but emptied only by the first write. */
MUST_CHECK bool output_open(struct output *output, const char *path, int signal_fd, struct error *error);

/* Call after reading a signal from `signal_fd`. From then on, writes wait only a short time for a slow reader. */
void output_note_signal(struct output *output);

MUST_CHECK bool output_flush(struct output *output, struct error *error);

/* Sets `error` only if it fails. */
MUST_CHECK bool output_close(struct output *output, struct error *error);
