#include "src/profile/reclaim/task_groups.h"

#include <ctype.h>

#include "src/base/hash.h"
#include "src/base/text.h"

enum {
	RARE_TASK_FACTOR = 128
};

struct sum {
	uint64_t id, weight;
};

struct group_label {
	uint64_t id;
	struct task_label *label;
};

/* The names of the groups that a task can merge into. */
struct names {
	char thread[COMM_SIZE];
	uint64_t threads, processes; /* the ids of the groups */
};

void task_groups_init(struct task_groups *groups, struct store *store)
{
	groups->store = store;
	map_init(&groups->labels, sizeof(uint64_t), sizeof(struct group_label));
	map_init(&groups->sums, sizeof(uint64_t), sizeof(struct sum));
}

void task_groups_deinit(struct task_groups *groups)
{
	map_deinit(&groups->labels);
	map_deinit(&groups->sums);
}

/* The ids follow from the names, so a group is one row across files. A process's own name keeps its number. */
static struct names names_of(const struct task_names *task)
{
	struct names names;
	size_t length = strlen(task->comm);

	text_copy(names.thread, COMM_SIZE, task->comm);
	while (length > 1 && isdigit((unsigned char)task->comm[length - 1]))
		length--;
	if (task->comm[length] && strcmp(task->comm, task->process_comm) != 0)
		text_copy(names.thread + length, COMM_SIZE - length, "*");
	names.threads = hash_string(task->process, names.thread) | 1;
	names.processes = hash_string(hash_string(task->cgroup, task->host ? task->host : ""), task->process_comm) | 1;
	return names;
}

static uint64_t *sum_of(struct task_groups *groups, uint64_t kind, uint64_t id)
{
	return &((struct sum *)map_insert(&groups->sums, &(uint64_t){ hash_word(kind, id) }, NULL))->weight;
}

enum {
	OF_LABEL,
	OF_THREAD,
	OF_THREADS,
	OF_PROCESS,
	OF_PROCESSES
};

static void add_up(struct task_groups *groups, cell_weigher *weigh, const void *context)
{
	map_deinit(&groups->sums);
	vector_for_each(slice, &groups->store->timeline.slices)
		vector_for_each(cell, &slice->cells)
			*sum_of(groups, OF_LABEL, (uintptr_t)cell->key.task) +=
				cell->key.role <= CELL_OF_TASK ? weigh(context, slice, cell) + 1 : 0;
	vector_for_each(label, &groups->store->task_labels.all) {
		const struct task_names *const task = &(*label)->names;
		const uint64_t weight = *sum_of(groups, OF_LABEL, (uintptr_t)*label);
		const struct names names = names_of(task);

		*sum_of(groups, OF_THREAD, task->thread) += weight;
		*sum_of(groups, OF_THREADS, names.threads) += weight;
		*sum_of(groups, OF_PROCESS, task->process) += weight;
		*sum_of(groups, OF_PROCESSES, names.processes) += weight;
	}
}

static struct task_label *label_of(struct task_groups *groups, const struct task_names *names)
{
	struct group_label *const group = map_insert(&groups->labels, &names->thread, NULL);

	if (!group->label)
		group->label = task_labels_add(&groups->store->task_labels, names);
	return group->label;
}

/* Whether a task is neither large, nor the most of its group. */
static bool is_rare(uint64_t own, uint64_t group, uint64_t least)
{
	return own < RARE_TASK_FACTOR * least && (2 * own <= group || own < least);
}

static struct task_label *choose_label(struct task_groups *groups, struct task_label *label, uint64_t least)
{
	struct task_names task = label->names;
	struct names names = names_of(&task);
	const uint64_t of_processes = *sum_of(groups, OF_PROCESSES, names.processes);
	const uint64_t of_process = *sum_of(groups, OF_PROCESS, task.process);
	const uint64_t of_threads = *sum_of(groups, OF_THREADS, names.threads);

	if (of_processes < least)
		return task_labels_fold(&groups->store->task_labels, label, true);
	if (!task.process)
		return label;
	if (is_rare(of_process, of_processes, least)) {
		task.process = names.processes;
		task.pid = NO_ID;
		task.lifetime = NULL;
		task.command_line = NULL;
		names = names_of(&task);
	} else if (!is_rare(*sum_of(groups, OF_THREAD, task.thread), of_threads, least)) {
		return label;
	} else if (of_threads < least) {
		text_copy(task.comm, COMM_SIZE, task.process_comm);
		names = names_of(&task);
	}
	task.thread = names.threads;
	task.tid = NO_ID;
	memcpy(task.comm, names.thread, COMM_SIZE);
	return label_of(groups, &task);
}

struct choice {
	struct task_label *old, *chosen;
};

void task_groups_merge(struct task_groups *groups, uint64_t least, cell_weigher *weigh, const void *context)
{
	struct map choices;

	add_up(groups, weigh, context);
	map_init(&choices, sizeof(struct task_label *), sizeof(struct choice));
	vector_for_each(slice, &groups->store->timeline.slices) {
		vector_for_each(cell, &slice->cells) {
			struct choice *const choice = map_insert(&choices, &cell->key.task, NULL);

			if (!choice->chosen)
				choice->chosen = choose_label(groups, cell->key.task, least);
			cell->key.task = choice->chosen;
		}
	}
	map_deinit(&choices);
}
