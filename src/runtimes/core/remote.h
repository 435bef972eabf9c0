/*
 * Walks an interpreter's frames from one of ptop's own threads, by reading the target's memory. That takes the right to
 * trace the target, and can hang, so neither the collector nor a reader may do it. The target is not stopped: the
 * caller must see to it that the thread holds still.
 */
#pragma once

#include "src/runtimes/core/runtime.h"

/* A thread to read. */
struct remote_thread {
	int32_t pid, tid;
	bool has_own_ids; /* it is in another pid namespace than ptop */
	const struct runtime_ops *ops;
	struct runtime_instance instance;
};

/* `read` is NULL, except in tests. */
struct remote *remote_create(memory_reader *read, void *context);
void remote_destroy(struct remote *remote);

/*
 * Returns the record of the thread's frames, which is valid until the next call. The descriptions of code that this
 * remote has not described lately are appended to `descriptions`.
 */
struct cursor remote_walk(struct remote *remote, const struct remote_thread *thread, bool is_whole,
                          byte_vector *descriptions);

/* Whether the thread is still where the last walk found it. It overwrites that walk's record. */
bool remote_is_unchanged(struct remote *remote, const struct remote_thread *thread, byte_vector *descriptions);
