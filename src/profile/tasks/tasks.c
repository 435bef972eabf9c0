#include "src/profile/tasks/tasks.h"

#include <errno.h>
#include <signal.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "symbols/kinds/jit.h"

enum {
	MAX_TOO_RECENT = 64
};

struct thread *tasks_find_thread(const struct tasks *tasks, int32_t tid)
{
	const struct thread_slot *const slot = map_find(&tasks->threads, &tid);

	return slot ? slot->thread : NULL;
}

struct process *tasks_find_process(const struct tasks *tasks, int32_t pid)
{
	const struct process_slot *const slot = map_find(&tasks->processes, &pid);

	return slot ? slot->process : NULL;
}

static void free_process(struct tasks *tasks, struct process *process)
{
	tasks->inherited -= process->inherited;
	vector_deinit(&process->earlier.mappings);
	vector_deinit(&process->mappings);
	vector_deinit(&process->memory);
	free(process);
}

static void remove_thread(struct tasks *tasks, int32_t tid)
{
	struct thread *const thread = tasks_find_thread(tasks, tid);

	if (!thread)
		return;

	struct process *const process = thread->process;
	tasks->last = NULL;
	map_remove(&tasks->threads, &tid);
	free(thread);
	if (--process->thread_count)
		return;
	if (tasks_find_process(tasks, process->pid) == process)
		map_remove(&tasks->processes, &process->pid);
	free_process(tasks, process);
}

/*
 * If EXIT records were lost, threads can keep a process alive after its pid has been reused. tasks_mark does not visit
 * such a process, so it must not refer to any DSO.
 */
static void forget_code(struct process *process)
{
	process->mappings.count = process->earlier.mappings.count = process->memory.count = 0;
	process->jit = NULL;
	if (process->lifetime->end_ns == NOT_ENDED)
		process->lifetime->end_ns = UNKNOWN_TIME;
}

void tasks_release_ids(struct tasks *tasks, int32_t pid, int32_t tid)
{
	remove_thread(tasks, tid);

	struct process *const earlier = tasks_find_process(tasks, pid);
	tasks->last = NULL;
	map_remove(&tasks->processes, &pid);
	if (earlier && !earlier->thread_count)
		free_process(tasks, earlier);
	else if (earlier)
		forget_code(earlier);
}

void tasks_end_thread(struct tasks *tasks, struct thread *thread)
{
	thread->exited = true;
	vector_push(&tasks->exited, thread->tid);
}

void tasks_renew_command_line(struct tasks *tasks, struct process *process)
{
	process->command_line = process_infos_add_command_line(&tasks->labels->processes);
	process->command_due_ns = process->command_pause_ns = 0;
}

void thread_set_name(struct thread *thread, const char *comm)
{
	text_copy(thread->comm, COMM_SIZE, comm);
	thread->named = true;
	if (thread->tid == thread->process->pid)
		text_copy(thread->process->comm, COMM_SIZE, comm);
}

/* Replaces any earlier process with this pid. The earlier process lives on until its threads are freed. */
struct process *tasks_add_process(struct tasks *tasks, int32_t pid)
{
	struct process *const process = ecalloc(1, sizeof(*process));

	tasks->last = NULL;
	process->pid = pid;
	process->serial = ++tasks->serials;
	process->is_target = tasks->filter->kind == FILTER_NONE;
	process->lifetime = process_infos_add_lifetime(&tasks->labels->processes, UNKNOWN_LIFETIME);
	tasks_renew_command_line(tasks, process);
	process->needs_maps = true;
	process->lost_records = tasks->gap_ns;
	text_copy(process->comm, COMM_SIZE, "[unknown]");
	process->unhashed = (struct thread){ .tid = NO_ID, .serial = ++tasks->serials, .process = process };
	thread_set_name(&process->unhashed, "[exiting]");
	((struct process_slot *)map_insert(&tasks->processes, &pid, NULL))->process = process;
	return process;
}

struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, int32_t tid)
{
	struct thread *const thread = ecalloc(1, sizeof(*thread));

	*thread = (struct thread){ .tid = tid, .serial = ++tasks->serials, .process = process, .comm = "[unknown]" };
	process->thread_count++;
	remove_thread(tasks, tid);
	((struct thread_slot *)map_insert(&tasks->threads, &tid, NULL))->thread = thread;
	return thread;
}

struct thread *tasks_thread_of(struct tasks *tasks, struct process *process, int32_t tid)
{
	struct thread *const thread = tid > 0 ? tasks_find_thread(tasks, tid) : &process->unhashed;

	return thread && thread->process == process ? thread : tasks_add_thread(tasks, process, tid);
}

static struct process *process_of(struct tasks *tasks, int32_t pid)
{
	struct process *const process = tasks_find_process(tasks, pid);

	return process ? process : tasks_add_process(tasks, pid);
}

struct thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid)
{
	if (tasks->last && tasks->last->tid == tid && tasks->last->process->pid == pid)
		return tasks->last;

	struct process *const process =
		tasks->filter->kind == FILTER_TASKS ? tasks_find_process(tasks, pid) : process_of(tasks, pid);
	return process ? tasks->last = tasks_thread_of(tasks, process, pid > 0 ? tid : NO_ID) : NULL;
}

/* Samples have pid 0 for a task outside ptop's pid namespace, and pid -1 for a task that has been reaped. */
static void add_pseudo(struct tasks *tasks, int32_t pid, const char *name)
{
	struct process *const process = tasks_add_process(tasks, pid);

	process->needs_maps = false;
	process->unhashed.tid = pid;
	thread_set_name(&process->unhashed, name);
}

static struct thread *add_named_target(struct tasks *tasks, int32_t pid, int32_t tid)
{
	if (!tasks_find_process(tasks, pid))
		vector_push(&tasks->to_scan, pid);
	return tasks_thread_of(tasks, process_of(tasks, pid), tid);
}

void tasks_init(struct tasks *tasks, const struct task_filter *filter, struct dso_cache *dsos, struct cgroups *cgroups,
                struct task_labels *labels)
{
	*tasks = (struct tasks){
		.filter = filter, .dsos = dsos, .cgroups = cgroups, .labels = labels, .memory_since_ns = NEVER
	};
	map_init(&tasks->threads, sizeof(int32_t), sizeof(struct thread_slot));
	map_init(&tasks->processes, sizeof(int32_t), sizeof(struct process_slot));
	add_pseudo(tasks, 0, "[outside]");
	add_pseudo(tasks, NO_ID, "[exiting]");
	vector_for_each(pid, &filter->pids)
		add_named_target(tasks, *pid, *pid)->process->is_target = true;
	vector_for_each(id, &filter->threads)
		add_named_target(tasks, id->pid, id->tid)->membership = CHOSEN;
	if (filter->command_pid)
		tasks_thread_of(tasks, process_of(tasks, filter->command_pid), filter->command_pid)
			->process->awaits_exec = true;
}

void tasks_adopt(struct tasks *tasks, int32_t pid)
{
	struct thread *const adopted = add_named_target(tasks, pid, pid);

	adopted->forked = adopted->process->is_target = true;
}

void tasks_follow_memory(struct tasks *tasks, uint64_t since_ns)
{
	tasks->memory_since_ns = since_ns;
	map_for_each(const struct process_slot, slot, &tasks->processes) {
		if (since_ns == NEVER) {
			vector_deinit(&slot->process->memory);
			slot->process->knows_memory = false;
		}
	}
}

void tasks_name_idle(struct tasks *tasks)
{
	thread_set_name(&tasks_find_process(tasks, 0)->unhashed, "swapper");
}

struct task_label *tasks_label_thread(struct tasks *tasks, struct thread *thread, const struct task_names *names)
{
	if (!thread->label || memcmp(&thread->label->names, names, sizeof(*names)) != 0) {
		thread->label = task_labels_add(tasks->labels, names);
		cgroups_use(tasks->cgroups, names->cgroup);
	}
	return thread->label;
}

struct dso *tasks_jit_of(const struct tasks *tasks, struct process *process)
{
	if (!process->jit)
		process->jit = jit_create(dso_cache_pool(tasks->dsos), process->comm, process->program_ns);
	return process->jit;
}

id_vector tasks_take_wanted_scans(struct tasks *tasks)
{
	const id_vector pids = tasks->to_scan;

	tasks->to_scan = (id_vector){ 0 };
	return pids;
}

void tasks_deinit(struct tasks *tasks)
{
	while (tasks->threads.count)
		remove_thread(tasks, ((const struct thread_slot *)map_at(&tasks->threads, 0))->tid);
	map_for_each(struct process_slot, slot, &tasks->processes)
		free_process(tasks, slot->process);
	map_deinit(&tasks->threads);
	map_deinit(&tasks->processes);
	vector_deinit(&tasks->to_scan);
	vector_deinit(&tasks->exited);
}

void tasks_list_targets(const struct tasks *tasks, uint64_t born_before_ns, id_vector *pids)
{
	map_for_each(const struct thread_slot, slot, &tasks->threads)
		if (!slot->thread->exited && slot->thread->born_ns < born_before_ns &&
		    !tasks_is_excluded(tasks, slot->tid))
			vector_push(pids, slot->thread->process->pid);
}

void tasks_list_target_processes(const struct tasks *tasks, id_vector *pids)
{
	id_vector all = { 0 };
	struct map seen;
	bool added;

	map_init(&seen, sizeof(int32_t), sizeof(int32_t));
	tasks_list_targets(tasks, UINT64_MAX, &all);
	vector_for_each(pid, &all) {
		map_insert(&seen, pid, &added);
		if (added)
			vector_push(pids, *pid);
	}
	map_deinit(&seen);
	vector_deinit(&all);
}

bool tasks_is_excluded(const struct tasks *tasks, int32_t tid)
{
	const struct thread *const thread = tasks_find_thread(tasks, tid);

	return thread && !thread_is_target(thread) && !(thread->process->awaits_exec && !thread->process->is_target);
}

size_t tasks_count_forked(const struct tasks *tasks)
{
	size_t count = 0;

	map_for_each(const struct thread_slot, slot, &tasks->threads)
		count += slot->thread->forked && !slot->thread->exited && thread_is_target(slot->thread);
	return count;
}

static void mark_task(const struct thread *thread)
{
	if (thread->label)
		task_label_mark(thread->label);
}

static void mark_process_info(const struct process *process)
{
	process_info_mark(process->lifetime, process->command_line);
	process_info_mark(NULL, process->earlier.command_line);
	process->command_line->is_current = process->lifetime->end_ns == NOT_ENDED;
}

void tasks_reap(struct tasks *tasks, uint64_t seen_before_ns)
{
	size_t kept = 0, next = 0;

	/* Threads exit in nearly the order of their last samples, so stop after some that are too recent. */
	for (; next < tasks->exited.count && kept < MAX_TOO_RECENT; next++) {
		const struct thread *const thread = tasks_find_thread(tasks, tasks->exited.items[next]);

		if (thread && thread->exited && thread->seen_ns < seen_before_ns)
			remove_thread(tasks, thread->tid);
		else if (thread && thread->exited)
			tasks->exited.items[kept++] = thread->tid;
	}
	vector_splice(&tasks->exited, kept, next - kept, NULL, 0);
}

void tasks_mark(struct tasks *tasks, uint64_t replaced_before_ns)
{
	map_for_each(const struct thread_slot, slot, &tasks->threads) {
		mark_task(slot->thread);
		mark_process_info(slot->thread->process);
	}

	/* A process whose pid has been reused is never looked up again, so its DSOs need no mark. */
	map_for_each(const struct process_slot, slot, &tasks->processes) {
		if (slot->process->program_ns < replaced_before_ns)
			vector_deinit(&slot->process->earlier.mappings);
		address_space_mark(&slot->process->earlier.mappings);
		address_space_mark(&slot->process->mappings);
		address_space_mark(&slot->process->memory);
		if (slot->process->jit)
			dso_mark_whole(slot->process->jit);
		mark_task(&slot->process->unhashed);
		mark_process_info(slot->process);
		cgroups_use(tasks->cgroups, slot->process->cgroup);
	}
}

void tasks_verify(struct tasks *tasks)
{
	map_for_each(struct thread_slot, slot, &tasks->threads) {
		struct process *const process = slot->thread->process;

		if (slot->thread->exited || !kill(slot->tid, 0) || errno != ESRCH)
			continue;
		tasks_end_thread(tasks, slot->thread);
		if (slot->tid == process->pid && process->lifetime->end_ns == NOT_ENDED)
			process->lifetime->end_ns = UNKNOWN_TIME;
	}
}

bool tasks_still_run(void *tasks, const struct dso *dso, const struct dso_use *use)
{
	const struct process *const process = tasks_find_process(tasks, use->pid);
	const struct thread *const first = tasks_find_thread(tasks, use->pid);
	const struct thread *const user = tasks_find_thread(tasks, use->tid);
	const struct mapping *const mapping = process ? address_space_find(&process->mappings, use->address) : NULL;

	return mapping && dso_canonical(mapping->dso) == dso && ((first && !first->exited) || (user && !user->exited));
}
