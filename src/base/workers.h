/*
 * A pool of threads for work that may be slow or may hang, such as reading a target's files.
 *
 * One thread, the owner, makes every call here. A job holds copies of all that `run` needs, so the owner can leave
 * without waiting for it.
 */
#pragma once

#include "src/base/error.h"

struct job;

struct job_type {
	void (*run)(struct job *job);     /* on a worker */
	void (*finish)(struct job *job);  /* on the owner, after run; not called once the pool is destroyed */
	void (*destroy)(struct job *job); /* on either */
	bool urgent;                      /* goes before the others: what it reads is about to vanish */
};

/* The first member of a job's own structure. */
struct job {
	const struct job_type *type;
	struct job *next;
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

/* Finishes and destroys the jobs that have run. Returns whether there were any. */
bool workers_finish(struct workers *workers);

/* The same, but it waits for one. False if there is none to wait for. */
bool workers_wait(struct workers *workers);
