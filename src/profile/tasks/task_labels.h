/*
 * A task label is who took a sample: a thread, under the names and in the cgroup that it had then. Task labels never
 * change, and outlive their threads for as long as a time slice refers to them.
 */
#pragma once

#include "src/base/map.h"
#include "src/base/vector.h"

enum {
	COMM_SIZE = 32,
	NO_ID = -1
};

/* No padding, and names are zero past their end: it is compared as bytes. */
struct task_names {
	uint64_t process, thread; /* serial numbers, which unlike ids are never reused */
	uint64_t cgroup;
	int32_t pid, tid;
	char comm[COMM_SIZE], process_comm[COMM_SIZE];
};

struct task_label {
	struct task_names labels;
	uint64_t age_order; /* greater for task labels that were made later */
	uint64_t comm_id;   /* the same for the same comm */
	bool is_marked;
};

struct task_labels {
	VECTOR(struct task_label *) all;
	struct map folded;
	uint64_t made;
};

void task_labels_init(struct task_labels *task_labels);
void task_labels_deinit(struct task_labels *task_labels);

struct task_label *task_labels_add(struct task_labels *task_labels, const struct task_names *labels);

/* The task label that stands for all threads with this one's comm and cgroup; with `wholly`, for all threads. */
struct task_label *task_labels_fold(struct task_labels *task_labels, const struct task_label *task, bool wholly);

/* Keeps it through the next sweep. */
static inline void task_label_mark(struct task_label *task)
{
	task->is_marked = true;
}

/* Frees those that are not marked, and clears the marks. */
void task_labels_sweep(struct task_labels *task_labels);
