/*
 * The task table holds the processes and threads as of the last sideband record applied: their names, their address
 * spaces, and whether they are targets. The collector owns the table. Other modules may read its structs, but only
 * src/profile/tasks/ writes to them.
 */
#pragma once

#include "events/record/record.h"
#include "src/base/clock.h"
#include "src/profile/tasks/cgroups.h"
#include "src/profile/tasks/task_labels.h"
#include "symbols/cache/dso_cache.h"

struct task_id {
	int32_t pid, tid;
};

/* Says whose samples count. ptop samples whole CPUs where it may, and then applies this filter itself. */
struct task_filter {
	enum {
		FILTER_NONE,
		FILTER_TASKS,
		FILTER_USER
	} kind;
	id_vector pids;
	VECTOR(struct task_id) threads;
	int32_t command_pid; /* this process becomes a target when it execs; 0 for none */
	uid_t user;
	bool inherit;
};

/*
 * Whether a thread is a target. It can differ from its process: -t chooses a thread, and a new thread is left out if
 * counters are not inherited.
 */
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
	bool named;  /* `comm` is known, or never will be */
	bool forked; /* ptop saw the thread's FORK record, or tasks_adopt added it */
	bool exited;
	enum membership membership;
	uint32_t origin;          /* the attachment whose samples count, if two cover the thread */
	uint64_t born_ns;         /* 0 if the thread started before profiling began */
	uint64_t seen_ns;         /* the time of the last sample or record */
	uint64_t switched_ns;     /* the time of the last switch record */
	struct task_label *label; /* the label of the last sample */
};

struct process {
	int32_t pid;
	uint64_t serial;
	size_t thread_count;
	char comm[COMM_SIZE];
	address_space mappings;
	address_space memory; /* all mappings; kept only while data addresses are sampled */
	size_t inherited;     /* how many entries of `mappings` and `memory` the fork copied; 0 after an exec */
	bool knows_memory;    /* `memory` also has the mappings from before data addresses were sampled */
	struct dso *jit;      /* the DSO of the process's generated code; NULL until that code is sampled */
	uint64_t cgroup;      /* used for samples that carry no cgroup */
	bool is_target;
	bool awaits_exec;
	bool needs_maps;     /* some mappings had no record, and must be read from /proc */
	bool lost_records;   /* a scan of /proc says nothing about the time before the scan */
	bool scanning;       /* an urgent scan is under way */
	uint64_t program_ns; /* the time of the fork or the last exec; 0 if that was before profiling began */
	uint64_t scanned_ns;

	struct lifetime *lifetime;
	struct command_line *command_line;
	uint64_t command_due_ns, command_pause_ns; /* a sample from then on has the command line read again */
	bool has_lost_main_thread;

	/* The program before the last exec. It is kept briefly for parked samples. */
	struct {
		address_space mappings;
		char comm[COMM_SIZE];
		uint64_t program_ns;
		struct command_line *command_line;
	} earlier;

	struct thread unhashed; /* stands for exiting threads, whose last samples have no tid */
};

struct thread_slot {
	int32_t tid;
	struct thread *thread;
};

struct process_slot {
	int32_t pid;
	struct process *process;
};

#define LASTING_NS (8 * MILLISECOND)

struct tasks {
	const struct task_filter *filter;
	struct dso_cache *dsos;
	struct cgroups *cgroups;
	struct task_labels *labels;
	struct map threads, processes;
	uint64_t serials;
	size_t inherited;       /* the sum of `inherited` over all processes */
	uint64_t lasting_exits; /* of targets whose program ran for LASTING_NS or more */
	uint32_t open_gaps;
	uint64_t gap_ns;          /* when a gap in the sideband records last began or ended; 0 if never */
	uint64_t memory_since_ns; /* since when data mappings have had records; NEVER if they have none */
	id_vector to_scan;        /* the pids for tasks_take_wanted_scans */
	id_vector exited;         /* tids in order of exit; some may have been reused since */
	struct thread *last;      /* the last result of tasks_thread; NULL after a task is added or removed */
};

void tasks_init(struct tasks *tasks, const struct task_filter *filter, struct dso_cache *dsos, struct cgroups *cgroups,
                struct task_labels *labels);
void tasks_deinit(struct tasks *tasks);

/* Tracks data mappings from `since_ns` on. NEVER stops tracking them, and frees those that are known. */
void tasks_follow_memory(struct tasks *tasks, uint64_t since_ns);

/* Makes a target's child a target too, for a child whose FORK record ptop has not seen. */
void tasks_adopt(struct tasks *tasks, int32_t pid);

/* Names pid 0 "swapper". Call this if pid 0 is the idle task, as it is outside a pid namespace. */
void tasks_name_idle(struct tasks *tasks);

/* Returns the thread, and adds it if it is new. Returns NULL if its process can never be a target. */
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

/* A process whose main thread has exited runs on in its other threads. */
static inline void process_note_sample(struct process *process, const struct thread *thread, uint64_t time_ns,
                                       uint64_t samples)
{
	process->command_line->samples += samples;
	if (process->has_lost_main_thread && !thread->exited && thread->tid > 0 &&
	    (int64_t)time_ns > process->lifetime->end_ns)
		process->lifetime->end_ns = NOT_ENDED;
}

static inline void thread_note_switch(struct thread *thread, uint64_t time_ns)
{
	thread->switched_ns = time_ns;
}

/*
 * Returns whether the thread's samples from attachment `origin` count. A thread that started while ptop was attaching
 * can have inherited counters as well as its own, and only the later attachment counts.
 */
static inline bool thread_accepts_origin(struct thread *thread, uint32_t origin)
{
	if (!origin_is_superseded(origin, thread->origin))
		thread->origin = origin;
	return origin == thread->origin || thread->tid <= 0;
}

/* Returns a label with these names. The thread's last label is reused if the names have not changed. */
struct task_label *tasks_label_thread(struct tasks *tasks, struct thread *thread, const struct task_names *names);

static inline void process_make_target(struct process *process)
{
	process->is_target = true;
}

/* Notes that an urgent scan of the process is starting. Returns false if one is already under way. */
static inline bool process_begin_scan(struct process *process)
{
	return !process->scanning && (process->scanning = true);
}

/* Returns the DSO of the process's generated code, and creates it on first use. */
struct dso *tasks_jit_of(const struct tasks *tasks, struct process *process);

/* Returns the pids that have come to need a scan since the last call. The caller frees the vector. */
id_vector tasks_take_wanted_scans(struct tasks *tasks);

/* Appends the pid of each live thread that started before `born_before_ns` and is not excluded. Pids may repeat. */
void tasks_list_targets(const struct tasks *tasks, uint64_t born_before_ns, id_vector *pids);

/* Like tasks_list_targets with no time limit, but appends each pid once. */
void tasks_list_target_processes(const struct tasks *tasks, id_vector *pids);

/* Returns true if the thread is known, is not a target, and will not become one by an exec. */
bool tasks_is_excluded(const struct tasks *tasks, int32_t tid);

/* Counts the live threads that are targets and are `forked`. */
size_t tasks_count_forked(const struct tasks *tasks);

/* Frees the threads that have exited and were last seen before this time. */
void tasks_reap(struct tasks *tasks, uint64_t seen_before_ns);

/*
 * Keeps the DSOs, labels and cgroups that tasks refer to through the next sweep. Frees the mappings of programs that an
 * exec replaced before `replaced_before_ns`.
 */
void tasks_mark(struct tasks *tasks, uint64_t replaced_before_ns);

/* Checks that each thread still exists, and ends those that do not, in case an EXIT record was lost. */
void tasks_verify(struct tasks *tasks);

/* Implements dso_is_running_function. The context is a struct tasks. */
bool tasks_still_run(void *tasks, const struct dso *dso, const struct dso_use *use);

/* Only task_records.c uses the remaining functions. */

/* Forgets the tasks that had these ids. Call this when a new task gets the ids, whether or not it is a target. */
void tasks_release_ids(struct tasks *tasks, int32_t pid, int32_t tid);
void tasks_end_thread(struct tasks *tasks, struct thread *thread);

/* Gives the process an unread command line. */
void tasks_renew_command_line(struct tasks *tasks, struct process *process);
void thread_set_name(struct thread *thread, const char *comm);
struct process *tasks_add_process(struct tasks *tasks, int32_t pid);
struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, int32_t tid);
struct thread *tasks_thread_of(struct tasks *tasks, struct process *process, int32_t tid);
