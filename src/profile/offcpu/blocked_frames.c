#include "src/profile/offcpu/blocked_frames.h"

#include "events/probe/attr.h"
#include "src/runtimes/runtimes.h"

struct blocked_thread {
	struct remote_thread thread;
	uint64_t asked_ns, read_ns;
	struct blocked_state state;
};

struct frames_job {
	struct job job;
	struct map *open; /* only `finish` may use this and `codes` */
	struct code_table *codes;
	struct blocked_request request;
	VECTOR(struct blocked_thread) threads;
	byte_vector descriptions;
};

static void run(struct job *base)
{
	struct frames_job *const job = (struct frames_job *)base;
	struct remote *const remote = remote_create(NULL, NULL);

	vector_for_each(blocked, &job->threads) {
		const struct remote_thread *const thread = &blocked->thread;

		blocked->state = proc_blocked_read(thread->pid, thread->tid, &job->request);
		if (blocked->state.raw_stack)
			blocked->state.raw_stack = raw_stack_add_frames(
				blocked->state.raw_stack,
				remote_walk(remote, thread, !job->request.copies_top_only, &job->descriptions));
		blocked->read_ns = now_ns();
	}
	remote_destroy(remote);
}

static void finish(struct job *base)
{
	struct frames_job *const job = (struct frames_job *)base;

	code_table_add(job->codes, cursor_over(job->descriptions.items, job->descriptions.count));
	vector_for_each(blocked, &job->threads) {
		struct wait *const wait = map_find(job->open, &blocked->thread.tid);

		if (!wait || wait->frames_state != FRAMES_ASKED || wait->frames_ns != blocked->asked_ns)
			continue;
		wait->frames_state = blocked->state.raw_stack ? FRAMES_READ : FRAMES_SETTLED;
		wait->frames_ns = blocked->read_ns;
		wait->frames = blocked->state.raw_stack;
		wait->frames_kind = blocked->state.kind;
		wait->frames_reason = blocked->state.reason;
		blocked->state.raw_stack = NULL;
	}
}

static void destroy(struct job *base)
{
	struct frames_job *const job = (struct frames_job *)base;

	vector_for_each(blocked, &job->threads)
		blocked_state_deinit(&blocked->state);
	vector_deinit(&job->threads);
	vector_deinit(&job->descriptions);
	free(job);
}

static bool lacks_frames(const struct resolver *resolver, const struct wait *wait)
{
	const struct runtimes *const runtimes = resolver->store->config.runtimes;

	if (!runtimes || !runtimes->is_enabled || !runtimes->interpreters.processes.count ||
	    wait->frames_state == FRAMES_SETTLED || wait->found.kind == WAIT_CPU || wait->found.kernel_frames ||
	    (wait->start.raw_stack && wait->start.raw_stack->frames_bytes))
		return false;

	const struct thread *const thread = tasks_find_thread(&resolver->tasks, wait->tid);
	return thread && thread_is_target(thread);
}

static const struct interpreter *interpreter_of(const struct resolver *resolver, const struct wait *wait)
{
	const struct interpreter *const interpreter =
		interpreters_of_process(&resolver->store->config.runtimes->interpreters, wait->start.key.pid);

	return interpreter && interpreter->may_read_memory && interpreter->runtime->ops->walk ? interpreter : NULL;
}

/* A sample has the kernel's frames and all registers, so only the interpreter's frames are added to it. */
static void take_frames(struct resolver *resolver, struct wait *wait)
{
	struct raw_stack *const sampled = wait->start.raw_stack;

	resolver_release_stack(resolver, sampled);
	if (sampled) {
		wait->start.raw_stack = raw_stack_add_frames(sampled, raw_stack_frames(wait->frames));
	} else {
		wait->start.raw_stack = wait->frames;
		wait->start.key.mode = MODE_USER;
		wait->found.of_kernel = wait->found.kind ? wait->found.of_kernel : wait->frames_reason;
		wait->found.kind = wait->found.kind ? wait->found.kind : wait->frames_kind;
		wait->frames = NULL;
	}
	resolver_hold_stack(resolver, wait->start.raw_stack);
}

bool blocked_frames_are_pending(struct resolver *resolver, struct wait *wait)
{
	const uint64_t now = resolver->store->time_ns;

	if (!lacks_frames(resolver, wait))
		return false;

	const bool is_in_time = wait->frames_state == FRAMES_READ && !wait->end_may_be_lost &&
	                        (wait->until_ns ? wait->until_ns : now) >= wait->frames_ns;
	const bool may_come =
		wait->frames_state == FRAMES_UNASKED
			? interpreter_of(resolver, wait) ||
				  (interpreters_are_probing(&resolver->store->config.runtimes->interpreters,
	                                                    wait->start.key.pid) &&
	                           now < wait->start.last_ns + MAX_PARKED_NS)
			: now < wait->frames_ns + MAX_PARKED_NS;
	if (!is_in_time && may_come && !wait->until_ns)
		return true;
	if (is_in_time)
		take_frames(resolver, wait);
	free(wait->frames);
	wait->frames = NULL;
	wait->frames_state = FRAMES_SETTLED;
	return false;
}

static struct frames_job *create_job(struct resolver *resolver, struct map *open)
{
	static const struct job_type type = { run, finish, destroy, JOB_URGENT };
	const struct event *const event = events_first_wait(resolver->store->config.events);
	const struct features with_kernel = { .has[FEATURE_KERNEL] = true };
	struct frames_job *const job = emalloc(sizeof(*job));

	*job = (struct frames_job){ .job.type = &type,
		                    .open = open,
		                    .codes = &resolver->store->config.runtimes->codes,
		                    .request = { true, 0, attr_copied_bytes(event, &with_kernel),
		                                 event->stacks.mode == STACKS_NONE } };
	return job;
}

bool blocked_frames_ask(struct resolver *resolver, struct map *open)
{
	const uint64_t now = now_ns();
	struct frames_job *job = NULL;
	bool has_read = false;

	map_for_each(struct wait, wait, open) {
		const struct interpreter *const interpreter =
			!wait->is_resolved && wait->since_ns && !wait->frames_state && lacks_frames(resolver, wait)
				? interpreter_of(resolver, wait)
				: NULL;

		has_read |= wait->frames_state == FRAMES_READ;
		if (!interpreter || !events_have_wait(resolver->store->config.events))
			continue;
		job = job ? job : create_job(resolver, open);
		vector_push(&job->threads,
		            (struct blocked_thread){
				    .thread = interpreter_thread(interpreter, wait->start.key.pid, wait->tid),
				    .asked_ns = now });
		wait->frames_state = FRAMES_ASKED;
		wait->frames_ns = now;
	}
	if (job)
		workers_submit(resolver->scanner.workers, &job->job);
	return has_read;
}
