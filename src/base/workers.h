/*
 * A thread pool for work that may be slow or may hang, such as reading a target's files.
 *
 * One thread, the owner, calls all these functions. A job holds copies of everything that its `run` needs, so the owner
 * can exit without waiting for the job. Only a few jobs run at a time, but blocked jobs do not count towards that
 * limit, so files on an unresponsive server never hold up other jobs.
 */
#pragma once

#include "src/base/error.h"
#include <time.h>

struct job;

enum job_priority {
	JOB_URGENT, /* the job reads something that is about to vanish */
	JOB_ORDINARY,
	JOB_BACKGROUND, /* the job may take long, so such jobs never get all threads */
	JOB_PRIORITY_COUNT
};

struct job_type {
	void (*run)(struct job *job);     /* called on a worker */
	void (*finish)(struct job *job);  /* called on the owner after `run`, unless the pool was destroyed */
	void (*destroy)(struct job *job); /* called after that or, if the pool was destroyed, on any thread */
	enum job_priority priority;
};

/* Each kind of job embeds this as the first member of its own struct. */
struct job {
	const struct job_type *type;
	struct job *next;
};

struct workers;

/* `wakeup_fd` is signalled when a job is ready for workers_finish. */
struct workers *workers_create(int wakeup_fd, struct error *error);

/* Creates a second pool with the same owner and wakeup descriptor. */
struct workers *workers_create_beside(const struct workers *workers, struct error *error);

/* Does not wait for running jobs. */
void workers_destroy(struct workers *workers);

/* Queues the job and takes ownership of it. */
void workers_submit(struct workers *workers, struct job *job);

/* Calls `finish` for the jobs that have run. Returns whether there were any. */
bool workers_finish(struct workers *workers);

/*
 * Like workers_finish, but first waits for a job. Returns false if no job is pending, or all pending jobs have been
 * blocked for a long time.
 */
bool workers_wait(struct workers *workers);

/* Returns whether jobs are pending and all have been blocked for seconds, so that waiting is of little use. */
bool workers_are_stuck(struct workers *workers);

/*
 * A job calls this while another process works for it, and then with NULL. Meanwhile it counts as blocked only if that
 * process uses no CPU time. It does nothing outside a job.
 */
void workers_follow_clock(const clockid_t *clock);
