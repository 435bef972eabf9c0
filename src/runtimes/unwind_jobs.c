#include "src/runtimes/unwind_jobs.h"

#include "src/base/clock.h"

#define RESULT_LIFE_NS (5 * SECOND)

/* The queue of a process whose job hangs stops growing here. */
enum {
	MAX_QUEUED = 1024
};

struct sample_runs {
	struct sample_id id;
	bool is_pending;
	uint64_t asked_ns;
	VECTOR(struct unwound_run) runs;
};

struct queued_request {
	struct sample_id sample;
	struct unwind_request request;
	uint8_t *bytes; /* of the request's copy */
	bool is_whole;
	struct unwound_run result;
};

typedef VECTOR(struct queued_request) request_vector;

/* What a job borrows from its process. */
struct unwinder {
	const struct unwinder_ops *ops;
	void *state; /* NULL until `create` has succeeded */
	struct remote *remote;
};

struct process_id {
	int32_t pid;
	uint32_t instance;
};

struct process_unwinder {
	struct process_id id;
	struct unwinder unwinder;
	bool has_job;
	request_vector requests;
};

struct unwind_job {
	struct job job;
	struct unwind_jobs *jobs; /* only `finish` may use this */
	struct process_id id;
	struct runtime_instance instance;
	struct unwinder unwinder;
	request_vector requests;
	byte_vector descriptions;
	struct error error;
};

void unwind_jobs_init(struct unwind_jobs *jobs, struct interpreters *interpreters, struct code_table *codes)
{
	*jobs = (struct unwind_jobs){ .interpreters = interpreters, .codes = codes };
	map_init(&jobs->samples, sizeof(struct sample_id), sizeof(struct sample_runs));
	map_init(&jobs->processes, sizeof(struct process_id), sizeof(struct process_unwinder));
}

static void free_unwinder(struct unwinder *unwinder)
{
	if (unwinder->state)
		unwinder->ops->destroy(unwinder->state);
	remote_destroy(unwinder->remote);
}

static void free_requests(request_vector *requests)
{
	vector_for_each(queued, requests) {
		free(queued->bytes);
		vector_deinit(&queued->result.frames);
	}
	vector_deinit(requests);
}

void unwind_jobs_release(struct unwind_jobs *jobs, const struct sample_id *sample)
{
	struct sample_runs *const known = map_find(&jobs->samples, sample);
	const struct sample_id id = *sample;

	if (!known)
		return;
	vector_for_each(run, &known->runs)
		vector_deinit(&run->frames);
	vector_deinit(&known->runs);
	map_remove(&jobs->samples, &id);
}

static void remove_process(struct unwind_jobs *jobs, struct process_unwinder *process)
{
	const struct process_id id = process->id;

	free_unwinder(&process->unwinder);
	free_requests(&process->requests);
	map_remove(&jobs->processes, &id);
}

void unwind_jobs_deinit(struct unwind_jobs *jobs)
{
	while (jobs->samples.count)
		unwind_jobs_release(jobs, map_at(&jobs->samples, 0));
	while (jobs->processes.count)
		remove_process(jobs, map_at(&jobs->processes, 0));
	map_deinit(&jobs->samples);
	map_deinit(&jobs->processes);
}

bool unwind_jobs_are_pending(const struct unwind_jobs *jobs, const struct sample_id *sample)
{
	const struct sample_runs *const known = map_find(&jobs->samples, sample);

	return known && known->is_pending;
}

static uint64_t sp_of(const struct registers *registers)
{
	return registers->values[machine_info(registers->machine).sp];
}

const struct unwound_run *unwind_jobs_find(const struct unwind_jobs *jobs, const struct sample_id *sample,
                                           const struct unwind_request *request)
{
	const struct sample_runs *const known = map_find(&jobs->samples, sample);

	for (size_t i = 0; known && i < known->runs.count; i++)
		if (known->runs.items[i].pc == request->registers.pc &&
		    known->runs.items[i].sp == sp_of(&request->registers))
			return &known->runs.items[i];
	return NULL;
}

void unwind_jobs_ask(struct unwind_jobs *jobs, const struct interpreter *interpreter, int32_t pid,
                     const struct sample_id *sample, const struct unwind_request *request, bool is_whole)
{
	const uint64_t sp = sp_of(&request->registers), skipped = MIN(sp - request->copy.address, request->copy.size);
	const size_t size = (size_t)(request->copy.size - skipped);
	struct process_unwinder *const process =
		map_insert(&jobs->processes, &(struct process_id){ pid, interpreter->instance.number }, NULL);
	struct sample_runs *const known = map_insert(&jobs->samples, sample, NULL);
	struct queued_request queued = { *sample, *request, NULL, is_whole, { .pc = request->registers.pc, .sp = sp } };

	if (process->requests.count == MAX_QUEUED)
		return;
	queued.request.copy.bytes = queued.bytes =
		size ? memcpy(emalloc(size), request->copy.bytes + skipped, size) : NULL;
	queued.request.copy.address = sp;
	queued.request.copy.size = size;
	vector_push(&process->requests, queued);
	known->is_pending = true;
	known->asked_ns = now_ns();
}

static void run_request(struct unwinder *unwinder, struct queued_request *queued)
{
	const struct registers *const registers = &queued->request.registers;
	struct unwound_run *const result = &queued->result;
	struct cursor frames;

	result->end = unwinder_run(unwinder->remote, unwinder->ops, unwinder->state, &queued->request, queued->is_whole,
	                           &frames);
	result->next_pc = registers->pc;
	result->next_sp = sp_of(registers);
	result->next_fp = registers->values[machine_info(registers->machine).fp];
	vector_append(&result->frames, frames.next, frames.left);
}

static void run(struct job *base)
{
	struct unwind_job *const job = (struct unwind_job *)base;
	struct unwinder *const unwinder = &job->unwinder;

	if (!unwinder->remote)
		unwinder->remote = remote_create(NULL, NULL);
	unwinder_begin_batch(unwinder->remote, job->id.pid, job->instance.number, &job->descriptions);
	if (!unwinder->state &&
	    !(unwinder->state = unwinder->ops->create(unwinder->remote, &job->instance, &job->error)))
		return;
	unwinder->ops->begin(unwinder->state);
	vector_for_each(queued, &job->requests)
		run_request(unwinder, queued);
}

static void finish(struct job *base)
{
	struct unwind_job *const job = (struct unwind_job *)base;
	struct unwind_jobs *const jobs = job->jobs;
	struct process_unwinder *const process = map_find(&jobs->processes, &job->id);

	code_table_add(jobs->codes, cursor_over(job->descriptions.items, job->descriptions.count));
	if (!job->unwinder.state && *job->error.message && !unwinder_process_has_gone(job->unwinder.remote))
		interpreters_reject(jobs->interpreters, job->id.instance, job->error.message);
	process->unwinder = job->unwinder;
	process->has_job = false;
	job->unwinder = (struct unwinder){ 0 };
	vector_for_each(queued, &job->requests) {
		struct sample_runs *const known = map_find(&jobs->samples, &queued->sample);

		if (!known)
			continue;
		known->is_pending = false;
		vector_push(&known->runs, queued->result);
		queued->result = (struct unwound_run){ 0 };
	}
}

static void destroy(struct job *base)
{
	struct unwind_job *const job = (struct unwind_job *)base;

	free_unwinder(&job->unwinder);
	free_requests(&job->requests);
	vector_deinit(&job->descriptions);
	free(job);
}

void unwind_jobs_submit(struct unwind_jobs *jobs)
{
	static const struct job_type type = { run, finish, destroy, JOB_URGENT };

	map_for_each(struct process_unwinder, process, &jobs->processes) {
		const struct interpreter *const interpreter =
			process->requests.count && !process->has_job
				? interpreters_of_number(jobs->interpreters, process->id.instance)
				: NULL;

		if (!interpreter)
			continue;

		struct unwind_job *const job = emalloc(sizeof(*job));
		*job = (struct unwind_job){ .job.type = &type,
			                    .jobs = jobs,
			                    .id = process->id,
			                    .instance = interpreter->instance,
			                    .unwinder = process->unwinder,
			                    .requests = process->requests };
		job->unwinder.ops = interpreter->runtime->ops->unwinder;
		*process = (struct process_unwinder){ .id = process->id, .has_job = true };
		workers_submit(jobs->interpreters->workers, &job->job);
	}
}

void unwind_jobs_sweep(struct unwind_jobs *jobs)
{
	const uint64_t now = now_ns();

	for (size_t i = jobs->samples.count; i--;) {
		const struct sample_runs *const known = map_at(&jobs->samples, i);

		if (now - known->asked_ns > RESULT_LIFE_NS)
			unwind_jobs_release(jobs, &known->id);
	}
	for (size_t i = jobs->processes.count; i--;) {
		struct process_unwinder *const process = map_at(&jobs->processes, i);
		const struct interpreter *const interpreter =
			interpreters_of_process(jobs->interpreters, process->id.pid);

		if (!process->has_job && (!interpreter || interpreter->instance.number != process->id.instance))
			remove_process(jobs, process);
	}
}
