#include "src/profile/tasks/task_labels.h"

#include "src/base/hash.h"
#include "src/base/text.h"

struct folded_task {
	struct task_names labels;
	struct task_label *task;
};

void task_labels_init(struct task_labels *task_labels)
{
	*task_labels = (struct task_labels){ 0 };
	map_init(&task_labels->folded, sizeof(struct task_names), sizeof(struct folded_task));
}

void task_labels_deinit(struct task_labels *task_labels)
{
	vector_for_each(task, &task_labels->all)
		free(*task);
	vector_deinit(&task_labels->all);
	map_deinit(&task_labels->folded);
	process_infos_deinit(&task_labels->processes);
}

struct task_label *task_labels_add(struct task_labels *task_labels, const struct task_names *labels)
{
	struct task_label *const task = ecalloc(1, sizeof(*task));

	task->names = *labels;
	task->age_order = ++task_labels->made;
	task->comm_id = hash_string(0, labels->comm);
	vector_push(&task_labels->all, task);
	return task;
}

struct task_label *task_labels_fold(struct task_labels *task_labels, const struct task_label *task, bool all_threads)
{
	struct task_names labels = {
		.cgroup = all_threads ? 0 : task->names.cgroup, .host = task->names.host, .pid = NO_ID, .tid = NO_ID
	};
	bool added;

	text_copy(labels.comm, COMM_SIZE, all_threads ? "[folded]" : task->names.comm);
	text_copy(labels.process_comm, COMM_SIZE, "[folded]");

	struct folded_task *const folded = map_insert(&task_labels->folded, &labels, &added);
	if (added)
		folded->task = task_labels_add(task_labels, &labels);
	return folded->task;
}

void task_labels_sweep(struct task_labels *task_labels, size_t text_budget)
{
	size_t kept = 0;

	vector_for_each(task, &task_labels->all) {
		if ((*task)->is_marked) {
			(*task)->is_marked = false;
			process_info_mark((*task)->names.lifetime, (*task)->names.command_line);
			task_labels->all.items[kept++] = *task;
			continue;
		}
		if (!(*task)->names.process)
			map_remove(&task_labels->folded, &(*task)->names);
		free(*task);
	}
	task_labels->all.count = kept;
	process_infos_sweep(&task_labels->processes, text_budget);
}
