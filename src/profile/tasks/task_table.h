/* What the two halves of src/profile/tasks/tasks.h share: tasks.c keeps the table, and task_news.c changes it. */
#pragma once

#include "src/profile/tasks/tasks.h"

struct thread_slot {
	int32_t tid;
	struct thread *thread;
};

struct process_slot {
	int32_t pid;
	struct process *process;
};

/* They have a new owner now, whether or not that is of interest. */
void tasks_release_ids(struct tasks *tasks, int32_t pid, int32_t tid);
void tasks_end_thread(struct tasks *tasks, struct thread *thread);
void thread_set_name(struct thread *thread, const char *comm);
struct process *tasks_add_process(struct tasks *tasks, int32_t pid);
struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, int32_t tid);
struct thread *tasks_thread_of(struct tasks *tasks, struct process *process, int32_t tid);
