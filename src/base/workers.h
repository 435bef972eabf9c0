/*
 * A pool of threads for work that may be slow or may hang, such as reading a target's files.
 *
 * One thread, the owner, makes every call here. A job holds copies of all that `run` needs, so the owner can leave
 * without waiting for it. A few jobs run at a time, but one that is blocked does not count, so any number of files on a
 * server that has stopped answering leave the others their threads.
 */
#pragma once

#include "src/base/error.h"

struct job;

enum job_priority {
	JOB_URGENT, /* what it reads is about to vanish */
	JOB_ORDINARY,
	JOB_BACKGROUND, /* it may take long, and never has all threads */
	JOB_PRIORITY_COUNT
};

struct job_type {
	void (*run)(struct job *job);     /* on a worker */
	void (*finish)(struct job *job);  /* on the owner, after run; not called once the pool is destroyed */
	void (*destroy)(struct job *job); /* on a worker, as closing a file may hang too */
	enum job_priority priority;
};

/* The first member of a job's own structure. */
struct job {
	const struct job_type *type;
	struct job *next;
	bool is_finished;
};

struct workers;

/* `wakeup_fd` is signalled when a job is ready for workers_finish. */
struct workers *workers_create(int wakeup_fd, struct error *error);

/* Another pool, for the same owner and wakeup. */
struct workers *workers_create_beside(const struct workers *workers, struct error *error);

/* Does not wait for running jobs. */
void workers_destroy(struct workers *workers);

/* Takes over the job. */
void workers_submit(struct workers *workers, struct job *job);

/* Finishes the jobs that have run. Returns whether there were any. */
bool workers_finish(struct workers *workers);

/* The same, but it waits for one. False if there is none to wait for, or they are all stuck for long. */
bool workers_wait(struct workers *workers);

/* Whether there are jobs, and all of them have been blocked for seconds. Waiting for them is then of little use. */
bool workers_are_stuck(struct workers *workers);

/* These have a worker call the function, or close the descriptor and mark it closed. With no workers, they do it now.
 */
void workers_dispose(struct workers *workers, void (*dispose)(void *object), void *object);
void workers_close(struct workers *workers, int *fd);
