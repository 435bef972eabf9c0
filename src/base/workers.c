#include "src/base/workers.h"

#include "src/base/clock.h"
#include "src/base/thread.h"

/* A job that has used no CPU time for this long counts as blocked, as stuck, or as not worth waiting for. */
#define BLOCKED_NS (50 * MILLISECOND)
#define STUCK_NS (2 * SECOND)
#define GIVE_UP_NS (20 * SECOND)

enum {
	MAX_ACTIVE = 4,
	MAX_ACTIVE_IN_BACKGROUND = 2,
	MAX_THREADS = 512
};

struct job_list {
	struct job *first, *last;
};

/* The state of a thread while it runs a job. It is stored on that thread's stack. */
struct worker {
	struct worker *next;
	enum job_priority priority;
	clockid_t own_clock;
	_Atomic clockid_t clock;
	uint64_t cpu_ns, progressed_ns; /* the thread's CPU time, and when it was last seen to change */
};

struct workers {
	pthread_mutex_t lock; /* guards all other members */
	pthread_cond_t work, finished;
	struct job_list queues[JOB_PRIORITY_COUNT], done;
	struct worker *running;
	uint32_t threads, idle;
	uint32_t unfinished; /* jobs whose `run` has not returned yet */
	int wakeup_fd;
	bool abandoned; /* the owner has destroyed the pool; the last thread to exit frees it */
};

static _Thread_local struct worker *this_worker;

static void list_push(struct job_list *list, struct job *job)
{
	job->next = NULL;
	if (list->first)
		list->last->next = job;
	else
		list->first = job;
	list->last = job;
}

static struct job *list_pop(struct job_list *list)
{
	struct job *const job = list->first;

	if (job)
		list->first = job->next;
	return job;
}

static void list_destroy(struct job_list *list)
{
	for (struct job *job; (job = list_pop(list));)
		job->type->destroy(job);
}

/* Unlocks the pool, and frees it if no worker thread is left. */
static void unlock_and_release(struct workers *workers)
{
	const bool last = !workers->threads;

	pthread_mutex_unlock(&workers->lock);
	if (!last)
		return;
	for (size_t i = 0; i < JOB_PRIORITY_COUNT; i++)
		list_destroy(&workers->queues[i]);
	list_destroy(&workers->done);
	pthread_cond_destroy(&workers->work);
	pthread_cond_destroy(&workers->finished);
	pthread_mutex_destroy(&workers->lock);
	free(workers);
}

/* Returns whether the worker has used no CPU time for `length_ns`. The first check of a job counts as progress. */
static bool is_blocked_for(struct worker *worker, uint64_t length_ns)
{
	const uint64_t now = now_ns();
	const uint64_t cpu_ns =
		now - worker->progressed_ns < BLOCKED_NS / 2 ? worker->cpu_ns : clock_read_ns(worker->clock);

	if (cpu_ns != worker->cpu_ns) {
		worker->cpu_ns = cpu_ns;
		worker->progressed_ns = now;
	}
	return now - worker->progressed_ns >= length_ns;
}

static bool has_queued(const struct workers *workers)
{
	for (size_t i = 0; i < JOB_PRIORITY_COUNT; i++)
		if (workers->queues[i].first)
			return true;
	return false;
}

/* Dequeues the next job that may start now, or returns NULL. */
static struct job *take_job(struct workers *workers)
{
	uint32_t active = 0, in_background = 0;

	for (struct worker *worker = workers->running; worker; worker = worker->next) {
		const bool is_active = !is_blocked_for(worker, BLOCKED_NS);

		active += is_active;
		in_background += is_active && worker->priority == JOB_BACKGROUND;
	}
	for (size_t i = 0; active < MAX_ACTIVE && i < JOB_PRIORITY_COUNT; i++)
		if (workers->queues[i].first && (i != JOB_BACKGROUND || in_background < MAX_ACTIVE_IN_BACKGROUND))
			return list_pop(&workers->queues[i]);
	return NULL;
}

static void wait_briefly(struct workers *workers, pthread_cond_t *condition)
{
	const uint64_t until_ns = now_ns() + BLOCKED_NS / 2;

	pthread_cond_clockwait(condition, &workers->lock, CLOCK_MONOTONIC,
	                       &(struct timespec){ (time_t)(until_ns / SECOND), (long)(until_ns % SECOND) });
}

static void *work(void *argument);

static bool add_thread(struct workers *workers, struct error *error)
{
	pthread_t thread;

	if (!thread_start(&thread, "ptop-worker", 0, work, workers, error))
		return false;
	pthread_detach(thread);
	workers->threads++;
	workers->idle++;
	return true;
}

/*
 * Wakes a worker. While jobs are queued, one thread is kept idle to check when they may start. If no thread can be
 * created, the existing threads run the jobs later.
 */
static void wake_worker(struct workers *workers)
{
	struct error ignored;

	if (!workers->idle && workers->threads < MAX_THREADS)
		add_thread(workers, &ignored);
	pthread_cond_signal(&workers->work);
}

static void run_job(struct workers *workers, struct job *job)
{
	struct worker worker = { workers->running, job->type->priority, 0, 0, 0, now_ns() };
	struct worker **link = &workers->running;

	pthread_getcpuclockid(pthread_self(), &worker.own_clock);
	worker.clock = worker.own_clock;
	this_worker = &worker;
	workers->running = &worker;
	workers->idle--;
	if (has_queued(workers))
		wake_worker(workers);
	pthread_mutex_unlock(&workers->lock);
	job->type->run(job);
	this_worker = NULL;
	pthread_mutex_lock(&workers->lock);
	while (*link != &worker)
		link = &(*link)->next;
	*link = worker.next;
	workers->idle++;
	workers->unfinished--;
	list_push(&workers->done, job);
	pthread_cond_signal(&workers->finished);
	if (!workers->abandoned)
		wakeup_signal(workers->wakeup_fd);
}

static void *work(void *argument)
{
	struct workers *const workers = argument;

	pthread_mutex_lock(&workers->lock);
	while (!workers->abandoned) {
		struct job *const job = take_job(workers);

		if (job)
			run_job(workers, job);
		else if (workers->idle > MAX_ACTIVE + 1)
			break;
		else if (has_queued(workers))
			wait_briefly(workers, &workers->work);
		else
			pthread_cond_wait(&workers->work, &workers->lock);
	}
	workers->threads--;
	workers->idle--;
	if (has_queued(workers))
		pthread_cond_signal(&workers->work);
	unlock_and_release(workers);
	return NULL;
}

struct workers *workers_create(int wakeup_fd, struct error *error)
{
	struct workers *const workers = ecalloc(1, sizeof(*workers));

	workers->wakeup_fd = wakeup_fd;
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->work, NULL);
	pthread_cond_init(&workers->finished, NULL);
	pthread_mutex_lock(&workers->lock);

	const bool has_thread = add_thread(workers, error);
	pthread_mutex_unlock(&workers->lock);
	if (has_thread)
		return workers;
	workers_destroy(workers);
	return NULL;
}

struct workers *workers_create_beside(const struct workers *workers, struct error *error)
{
	return workers_create(workers->wakeup_fd, error);
}

void workers_destroy(struct workers *workers)
{
	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->abandoned = true;
	pthread_cond_broadcast(&workers->work);
	unlock_and_release(workers);
}

void workers_submit(struct workers *workers, struct job *job)
{
	pthread_mutex_lock(&workers->lock);
	list_push(&workers->queues[job->type->priority], job);
	workers->unfinished++;
	wake_worker(workers);
	pthread_mutex_unlock(&workers->lock);
}

bool workers_finish(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	struct job_list done = workers->done;
	workers->done.first = NULL;
	pthread_mutex_unlock(&workers->lock);

	const bool any = done.first;
	for (struct job *job; (job = list_pop(&done));) {
		job->type->finish(job);
		job->type->destroy(job);
	}
	return any;
}

static bool are_all_blocked_for(struct workers *workers, uint64_t length_ns)
{
	uint32_t blocked = 0;

	for (struct worker *worker = workers->running; worker; worker = worker->next)
		blocked += is_blocked_for(worker, length_ns);
	return blocked && blocked == workers->unfinished && !workers->done.first;
}

bool workers_wait(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	while (workers->unfinished && !workers->done.first && !are_all_blocked_for(workers, GIVE_UP_NS))
		wait_briefly(workers, &workers->finished);
	pthread_mutex_unlock(&workers->lock);
	return workers_finish(workers);
}

bool workers_are_stuck(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);

	const bool are_stuck = are_all_blocked_for(workers, STUCK_NS);
	pthread_mutex_unlock(&workers->lock);
	return are_stuck;
}

void workers_follow_clock(const clockid_t *clock)
{
	if (this_worker)
		this_worker->clock = clock ? *clock : this_worker->own_clock;
}
