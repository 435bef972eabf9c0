/* Starts threads, and lets one thread wake another through an eventfd. */
#pragma once

#include <poll.h>
#include <pthread.h>

#include "src/base/error.h"

/* Starts a thread with all signals blocked. `name` becomes its comm. A `stack_size` of 0 means the default. */
MUST_CHECK bool thread_start(pthread_t *thread, const char *name, size_t stack_size, void *(*run)(void *),
                             void *argument, struct error *error);

/* A wakeup is a descriptor that polls readable from wakeup_signal until wakeup_clear. Signalling never blocks. */
MUST_CHECK bool wakeup_open(int *fd, struct error *error);
void wakeup_signal(int fd);
void wakeup_clear(int fd);

/* Polls until a descriptor is ready or the deadline, which may be NEVER, has passed. */
void poll_until(struct pollfd *fds, size_t count, uint64_t deadline_ns);
