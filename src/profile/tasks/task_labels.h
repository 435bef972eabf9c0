/*
 * A task label says which thread a sample came from, with the names and the cgroup that the thread had at the time. A
 * label never changes, and outlives its thread for as long as a cell refers to it.
 */
#pragma once

#include "src/base/map.h"
#include "src/profile/tasks/process_info.h"

enum {
	COMM_SIZE = 32,
	NO_ID = -1
};

/* This struct is compared as bytes, so it must have no padding, and names must be padded with zeros. */
struct task_names {
	uint64_t process, thread; /* serial numbers, which are never reused as pids and tids are */
	uint64_t cgroup;
	struct lifetime *lifetime;         /* NULL if the label is not of one process */
	struct command_line *command_line; /* NULL if the program is unknown */
	const char *host;                  /* NULL for that of the profile; an archive owns it */
	int32_t pid, tid;
	char comm[COMM_SIZE], process_comm[COMM_SIZE];
};

struct task_label {
	struct task_names names;
	uint64_t age_order; /* labels that were created later have higher values */
	uint64_t comm_id;   /* a hash of the comm */
	bool is_marked;
};

struct task_labels {
	VECTOR(struct task_label *) all;
	struct map folded;
	uint64_t made;
	struct process_infos processes;
};

void task_labels_init(struct task_labels *task_labels);
void task_labels_deinit(struct task_labels *task_labels);

struct task_label *task_labels_add(struct task_labels *task_labels, const struct task_names *labels);

/*
 * Returns the label that stands for all threads with the comm and cgroup of `task`. With `all_threads`, returns the one
 * label that stands for every thread.
 */
struct task_label *task_labels_fold(struct task_labels *task_labels, const struct task_label *task, bool all_threads);

/* Keeps the label through the next sweep. */
static inline void task_label_mark(struct task_label *task)
{
	task->is_marked = true;
}

/* Frees the labels that are not marked, and clears the marks. `text_budget` is as for process_infos_sweep. */
void task_labels_sweep(struct task_labels *task_labels, size_t text_budget);
