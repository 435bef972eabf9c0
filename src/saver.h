/* Saves the profile that the screen has asked for, on a thread of its own. The main thread makes every call. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "src/profile/snapshot.h"

/* A zeroed one with its wakeup set is ready. It must not move. */
struct saver {
	int wakeup_fd; /* signalled when a save has ended */
	pthread_t thread;
	bool has_thread;
	struct snapshot *snapshot; /* NULL unless one is under way */
	atomic_bool is_done;
	char message[KIB];
};

/* Takes over a snapshot that has an archive. It waits for the last save. */
void saver_start(struct saver *saver, struct snapshot *snapshot);

/* What has become of a save that has ended, once; else NULL. With `waits` any that is under way is waited for. */
const char *saver_finish(struct saver *saver, bool waits);
