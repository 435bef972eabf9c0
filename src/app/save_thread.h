/*
 * Writes the files that the screen asks for, one after another, on a thread of its own: the working directory may be on
 * a file server that does not answer. The main thread makes every call.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "src/profile/query/snapshot.h"

/* It has one of the two. */
struct save {
	struct snapshot *snapshot; /* with an archive */
	char *text;                /* of a view */
};

/* A zeroed one with its wakeup set is ready. It must not move. */
struct save_thread {
	int wakeup_fd; /* signalled when a save has ended */
	pthread_t thread;
	bool has_thread, is_busy;
	struct save current;
	VECTOR(struct save) waiting;
	atomic_bool is_done;
	char message[KIB];
};

/* Takes over what it is given. A profile that is still waiting gives way to a later one, which has all its samples. */
void save_thread_add(struct save_thread *save_thread, struct save save);

/* What has become of a save that has ended, once and to free; else NULL. It starts the next. */
char *save_thread_finish(struct save_thread *save_thread);
