/*
 * Runs the unwinders of runtimes (core/unwinder.h) on workers, and keeps their results until the samples are resolved.
 * A sample is parked once for each run of a runtime's frames in its stack. Collector only.
 */
#pragma once

#include "src/runtimes/code_table.h"
#include "src/runtimes/core/unwinder.h"

/* Identifies a sample. It is hashed as bytes. */
struct sample_id {
	uint64_t time_ns;
	int32_t tid;
	uint32_t event;
};

/* One run of a runtime's frames. */
struct unwound_run {
	uint64_t pc, sp; /* where it starts */
	enum unwind_end end;
	uint64_t next_pc, next_sp, next_fp; /* with UNWIND_LEFT */
	byte_vector frames;                 /* as unwinder_run gives them */
};

/* It must not move, and must outlive the workers. */
struct unwind_jobs {
	struct interpreters *interpreters;
	struct code_table *codes;
	struct map samples, processes;
};

void unwind_jobs_init(struct unwind_jobs *jobs, struct interpreters *interpreters, struct code_table *codes);
void unwind_jobs_deinit(struct unwind_jobs *jobs);

/* Whether a worker has yet to answer a request for this sample. */
bool unwind_jobs_are_pending(const struct unwind_jobs *jobs, const struct sample_id *sample);

/* Returns the run that starts at the request's registers, or NULL. It is valid until the sample is released. */
const struct unwound_run *unwind_jobs_find(const struct unwind_jobs *jobs, const struct sample_id *sample,
                                           const struct unwind_request *request);

/* Queues a request, with a copy of the stack from its stack pointer on. */
void unwind_jobs_ask(struct unwind_jobs *jobs, const struct interpreter *interpreter, int32_t pid,
                     const struct sample_id *sample, const struct unwind_request *request, bool is_whole);

/* Starts a job for each process that has requests and no job. */
void unwind_jobs_submit(struct unwind_jobs *jobs);

/* Call this when a sample has been resolved. */
void unwind_jobs_release(struct unwind_jobs *jobs, const struct sample_id *sample);

/* Frees the unwinders of processes that have gone, and the results that nobody has released. */
void unwind_jobs_sweep(struct unwind_jobs *jobs);
