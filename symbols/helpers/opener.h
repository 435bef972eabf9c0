/*
 * The opener is the helper process that opens, holds and closes all files of targets. A call on a dead file server may
 * not even yield to SIGKILL, and would keep ptop from exiting. The opener has ptop's rights, and parses nothing. Each
 * call runs on a thread of its own there, so one that hangs holds up no other.
 *
 * There is one opener for the whole process, and any thread may call these functions.
 */
#pragma once

#include "symbols/helpers/channel.h"

/* A descriptor in the opener. It is void once that opener has died, as the next has another generation. */
struct opener_fd {
	int fd;
	uint32_t generation;
};

/*
 * Starts a call, and returns its channel. `passed_fd` is one of ptop's own, or -1. If `*generation` is 0, it is set to
 * that of the opener, which is started if need be. Otherwise the call fails unless that opener still runs.
 */
struct channel *opener_begin(helper_function *function, int passed_fd, uint32_t *generation);

/* Ends the call. Returns false with errno set if its channel has failed. */
bool opener_end(struct channel *channel);

/* It returns at once, so the collector may call it. */
void opener_close(struct opener_fd file);
