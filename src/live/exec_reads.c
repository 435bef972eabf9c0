#include "src/live/exec_reads.h"

struct forked_task {
	int32_t tid;
	bool is_target;
	uint64_t time_ns;
};

void exec_reads_deinit(struct exec_reads *execs)
{
	vector_deinit(&execs->records);
	map_deinit(&execs->forked);
}

void exec_reads_note(struct exec_reads *execs, const struct sideband_record *record)
{
	if (record->pid <= 0 ||
	    (record->kind != SIDEBAND_FORK && record->kind != SIDEBAND_EXEC && record->kind != SIDEBAND_EXIT))
		return;
	vector_push(&execs->records, *record);
	execs->records.items[execs->records.count - 1].name = NULL;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct sideband_record *)a)->time_ns, ((const struct sideband_record *)b)->time_ns);
}

/* The worker checks the user and the cgroup. */
static bool may_be_target(const struct exec_reads *execs, const struct tasks *tasks, int32_t tid)
{
	const struct forked_task *const forked = map_find(&execs->forked, &tid);
	const struct thread *const thread = tasks_find_thread(tasks, tid);

	if (tasks->filter->kind != FILTER_TASKS)
		return true;
	return forked ? forked->is_target : thread && !thread->exited && !tasks_is_excluded(tasks, tid);
}

static void forget_applied(struct exec_reads *execs, uint64_t applied_ns)
{
	for (size_t i = execs->forked.count; i--;) {
		const struct forked_task forked = *(const struct forked_task *)map_at(&execs->forked, i);

		if (forked.time_ns < applied_ns)
			map_remove(&execs->forked, &forked.tid);
	}
}

void exec_reads_submit(struct exec_reads *execs, const struct command_reads *reads, uint64_t applied_ns)
{
	const struct tasks *const tasks = reads->tasks;
	id_vector pids = { 0 };

	if (!execs->forked.key_size)
		map_init(&execs->forked, sizeof(int32_t), sizeof(struct forked_task));
	forget_applied(execs, applied_ns);
	vector_sort(&execs->records, compare_times);
	vector_for_each(record, &execs->records) {
		if (record->kind == SIDEBAND_FORK && tasks->filter->kind == FILTER_TASKS) {
			const bool is_target =
				tasks->filter->inherit && may_be_target(execs, tasks, record->parent.tid);

			*(struct forked_task *)map_insert(&execs->forked, &record->tid, NULL) =
				(struct forked_task){ record->tid, is_target, record->time_ns };
		} else if (record->kind == SIDEBAND_EXEC) {
			if (may_be_target(execs, tasks, record->pid) && !id_vector_has(&pids, record->pid))
				vector_push(&pids, record->pid);
		} else if (record->kind == SIDEBAND_EXIT) {
			for (size_t i = pids.count; i--;)
				if (pids.items[i] == record->tid)
					vector_splice(&pids, i, 1, NULL, 0);
		}
	}
	execs->records.count = 0;
	command_reads_ask_at_exec(reads, &pids);
	vector_deinit(&pids);
}
