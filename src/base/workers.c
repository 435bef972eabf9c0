#include "src/base/workers.h"

#include "src/base/thread.h"

/* Enough that a hung file system and a huge binary together still leave threads for the rest. */
enum {
	MAX_THREADS = 4
};

struct job_list {
	struct job *first, *last;
};

struct workers {
	pthread_mutex_t lock; /* guards all below */
	pthread_cond_t work, finished;
	struct job_list urgent, ordinary, done;
	uint32_t threads, unfinished;
	int wakeup_fd;
	bool abandoned; /* by the owner; the last thread to leave frees the pool */
};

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

/* Unlocks the pool, and frees it if nobody is left. */
static void leave(struct workers *workers)
{
	const bool last = !workers->threads;

	pthread_mutex_unlock(&workers->lock);
	if (!last)
		return;
	list_destroy(&workers->urgent);
	list_destroy(&workers->ordinary);
	list_destroy(&workers->done);
	pthread_cond_destroy(&workers->work);
	pthread_cond_destroy(&workers->finished);
	pthread_mutex_destroy(&workers->lock);
	free(workers);
}

static void *work(void *argument)
{
	struct workers *const workers = argument;

	pthread_mutex_lock(&workers->lock);
	while (!workers->abandoned) {
		struct job *const job = list_pop(workers->urgent.first ? &workers->urgent : &workers->ordinary);

		if (!job) {
			pthread_cond_wait(&workers->work, &workers->lock);
			continue;
		}
		pthread_mutex_unlock(&workers->lock);
		job->type->run(job);
		pthread_mutex_lock(&workers->lock);
		workers->unfinished--;
		list_push(&workers->done, job);
		pthread_cond_signal(&workers->finished);
		if (!workers->abandoned)
			wakeup_signal(workers->wakeup_fd);
	}
	workers->threads--;
	leave(workers);
	return NULL;
}

static bool add_thread(struct workers *workers, struct error *error)
{
	pthread_t thread;

	if (!thread_start(&thread, "ptop-worker", 0, work, workers, error))
		return false;
	pthread_detach(thread);
	workers->threads++;
	return true;
}

struct workers *workers_create(int wakeup_fd, struct error *error)
{
	struct workers *const workers = ecalloc(1, sizeof(*workers));

	workers->wakeup_fd = wakeup_fd;
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->work, NULL);
	pthread_cond_init(&workers->finished, NULL);
	if (add_thread(workers, error))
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
	leave(workers);
}

void workers_submit(struct workers *workers, struct job *job)
{
	struct error ignored; /* the threads that there are will get to the job */

	pthread_mutex_lock(&workers->lock);
	list_push(job->type->urgent ? &workers->urgent : &workers->ordinary, job);
	if (++workers->unfinished > workers->threads && workers->threads < MAX_THREADS)
		add_thread(workers, &ignored);
	pthread_cond_signal(&workers->work);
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

bool workers_wait(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	while (workers->unfinished && !workers->done.first)
		pthread_cond_wait(&workers->finished, &workers->lock);
	pthread_mutex_unlock(&workers->lock);
	return workers_finish(workers);
}
