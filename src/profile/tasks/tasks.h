/*
 * The processes and threads as of the last change applied: their names, their address spaces, and whether they are
 * targets. The collector owns them, and only src/profile/tasks/ writes to them.
 */
#pragma once

#include "events/record/record.h"
#include "src/profile/tasks/cgroups.h"
#include "src/profile/tasks/task_labels.h"
#include "symbols/cache/dso_cache.h"

struct task_id {
	int32_t pid, tid;
};

/* Whose samples count. Whole CPUs are sampled where that is permitted, so the choice is made here. */
struct task_filter {
	enum {
		FILTER_NONE,
		FILTER_TASKS,
		FILTER_USER
	} kind;
	id_vector pids;
	VECTOR(struct task_id) threads;
	int32_t command_pid; /* a target from its exec on; 0 for none */
	uid_t user;
	bool inherit;
};

enum membership {
	AS_ITS_PROCESS,
	CHOSEN,
	LEFT_OUT
};

struct thread {
	int32_t tid;
	uint64_t serial;
	struct process *process;
	char comm[COMM_SIZE];
	bool named;  /* or as well as it ever will be */
	bool forked; /* a target started it, or we saw it start */
	bool exited;
	enum membership membership;
	uint32_t origin;         /* the attachment whose samples count, should two cover it */
	uint64_t born_ns;        /* 0 if before we looked */
	uint64_t seen_ns;        /* its last sample or record */
	uint64_t switched_ns;    /* its last switch record */
	struct task_label *task; /* of its last sample */
};

struct process {
	int32_t pid;
	uint64_t serial;
	size_t thread_count;
	char comm[COMM_SIZE];
	address_space mappings;
	address_space memory; /* all its mappings, while data addresses are sampled */
	size_t inherited;     /* how many of both its fork copied; 0 after an exec */
	bool knows_memory;    /* also those from before that */
	struct dso *jit;      /* its generated code; NULL until that is sampled */
	uint64_t cgroup;      /* where samples do not say */
	bool is_target;
	bool awaits_exec;
	bool unread;         /* it has mappings that only /proc can tell */
	bool doubted;        /* records were lost, so /proc says nothing about the time before it was read */
	bool scanning;       /* samples are waiting for a scan of it */
	uint64_t program_ns; /* its fork or last exec; 0 if before we looked */
	uint64_t scanned_ns;

	/* What it was before its last exec, kept briefly for samples that wait for a worker. */
	struct {
		address_space mappings;
		char comm[COMM_SIZE];
		uint64_t program_ns;
	} earlier;

	struct thread unhashed; /* stands for its threads in their last moments, when samples no longer have a tid */
};

struct thread_slot {
	int32_t tid;
	struct thread *thread;
};

struct process_slot {
	int32_t pid;
	struct process *process;
};

struct tasks {
	const struct task_filter *filter;
	struct dso_cache *dsos;
	struct cgroups *cgroups;
	struct task_labels *labels;
	struct map threads, processes;
	uint64_t serials;
	size_t inherited; /* of all processes */
	uint32_t open_gaps;
	uint64_t gap_ns;          /* the last start or end of one; 0 if there was none */
	uint64_t memory_since_ns; /* mappings of data have had records; NEVER while they have not */
	id_vector to_scan;        /* processes that the owner should have scanned */
	id_vector exited;         /* threads, in the order in which they did; some have since been replaced */
	struct thread *last;      /* that tasks_thread gave; NULL once any task has come or gone */
};

void tasks_init(struct tasks *tasks, const struct task_filter *filter, struct dso_cache *dsos, struct cgroups *cgroups,
                struct task_labels *labels);
void tasks_deinit(struct tasks *tasks);

void tasks_follow_memory(struct tasks *tasks, uint64_t since_ns);

/* Makes a target of a process that a target has started, though no record has told of that. */
void tasks_adopt(struct tasks *tasks, int32_t pid);
/* Call where pid 0 is the idle task. */
void tasks_name_idle(struct tasks *tasks);

/* Adds it if it is new. NULL if its process can never be a target. */
struct thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid);

struct process *tasks_find_process(const struct tasks *tasks, int32_t pid);
struct thread *tasks_find_thread(const struct tasks *tasks, int32_t tid);

static inline bool thread_is_target(const struct thread *thread)
{
	return thread->membership == CHOSEN || (thread->membership == AS_ITS_PROCESS && thread->process->is_target);
}

static inline void thread_note_sample(struct thread *thread, uint64_t time_ns)
{
	thread->seen_ns = MAX(thread->seen_ns, time_ns);
}

static inline void thread_note_switch(struct thread *thread, uint64_t time_ns)
{
	thread->switched_ns = time_ns;
}

/* Whether samples of this attachment count. A thread that started during the attach can be covered by two. */
static inline bool thread_accepts_origin(struct thread *thread, uint32_t origin)
{
	if (!origin_is_superseded(origin, thread->origin))
		thread->origin = origin;
	return origin == thread->origin || thread->tid <= 0;
}

/* The label with these names, which is that of its last sample if they have not changed. */
struct task_label *tasks_label_thread(struct tasks *tasks, struct thread *thread, const struct task_names *names);

static inline void process_make_target(struct process *process)
{
	process->is_target = true;
}

/* False if a scan of it is under way already. */
static inline bool process_begin_scan(struct process *process)
{
	return !process->scanning && (process->scanning = true);
}

/* The DSO of its generated code, which is created if need be. */
struct dso *tasks_jit_of(const struct tasks *tasks, struct process *process);

/* The processes that should be scanned since the last call. The caller frees the vector. */
id_vector tasks_take_wanted_scans(struct tasks *tasks);

/* Appends the processes with a running thread that is a target, or soon will be, and that started before this time. */
void tasks_list_targets(const struct tasks *tasks, uint64_t born_before_ns, id_vector *pids);

/* Appends each process that has such a thread, once. */
void tasks_list_target_processes(const struct tasks *tasks, id_vector *pids);

/* Whether it is known that the thread is no target. */
bool tasks_leave_out(const struct tasks *tasks, int32_t tid);

/* How many threads and processes that a target started are still running. */
size_t tasks_count_forked(const struct tasks *tasks);
/* Frees the threads that have exited and were last seen before this time. */
void tasks_bury(struct tasks *tasks, uint64_t seen_before_ns);

/* Keeps all that they refer to from being swept, but for programs that were replaced before this time. */
void tasks_mark(struct tasks *tasks, uint64_t replaced_before_ns);

/* Marks as exited the threads that no longer exist: their EXIT record may have been lost. */
void tasks_verify(struct tasks *tasks);

/* A dso_is_running_function, whose context is a struct tasks. */
bool tasks_still_run(void *tasks, const struct dso *dso, const struct dso_use *use);

/* The rest is for task_records.c. */

/* Call when these ids have gone to a new task, whether or not that is a target. */
void tasks_release_ids(struct tasks *tasks, int32_t pid, int32_t tid);
void tasks_end_thread(struct tasks *tasks, struct thread *thread);
void thread_set_name(struct thread *thread, const char *comm);
struct process *tasks_add_process(struct tasks *tasks, int32_t pid);
struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, int32_t tid);
struct thread *tasks_thread_of(struct tasks *tasks, struct process *process, int32_t tid);
