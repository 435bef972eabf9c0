/*
 * Writes the files that the screen asks for, one after another, on a separate thread, because the working directory may
 * be on a file server that does not answer. Only the main thread calls these functions.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "src/profile/query/snapshot.h"

/* One file to write. Exactly one member is set. */
struct save {
	struct snapshot *snapshot; /* a profile, in the snapshot's archive */
	char *text;                /* the text of a view */
};

/* A zeroed save_thread is ready once `wakeup_fd` is set. It must not move. */
struct save_thread {
	int wakeup_fd; /* signalled when a save has ended */
	pthread_t thread;
	bool has_thread, is_busy;
	struct save current;
	VECTOR(struct save) waiting;
	atomic_bool is_done;
	char message[KIB];
};

/*
 * Queues a save, and takes ownership of its snapshot or text. A profile that is still queued is replaced by a later
 * one, which has all its samples.
 */
void save_thread_add(struct save_thread *save_thread, struct save save);

/*
 * If a save has ended, starts the next and returns a message about the result, which the caller frees. Else returns
 * NULL.
 */
char *save_thread_finish(struct save_thread *save_thread);
