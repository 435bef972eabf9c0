#include "src/profile/tasks.h"

#include <errno.h>
#include <signal.h>

#include "src/base/clock.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/maps.h"

enum {
	MAX_STRAGGLERS = 64,
	USUAL_MAPPINGS = 6
};

struct thread_slot {
	int32_t tid;
	struct thread *thread;
};

struct process_slot {
	int32_t pid;
	struct process *process;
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

static void free_process(struct process *process)
{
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
	free_process(process);
}

static void end_thread(struct tasks *tasks, struct thread *thread)
{
	thread->exited = true;
	vector_push(&tasks->exited, thread->tid);
}

static void set_name(struct thread *thread, const char *comm)
{
	text_copy(thread->comm, COMM_SIZE, comm);
	thread->named = true;
	if (thread->tid == thread->process->pid)
		text_copy(thread->process->comm, COMM_SIZE, comm);
}

/* It takes the place of any earlier process with this pid, which lives on until its threads are swept. */
static struct process *add_process(struct tasks *tasks, int32_t pid)
{
	struct process *const process = ecalloc(1, sizeof(*process));

	tasks->last = NULL;
	process->pid = pid;
	process->serial = ++tasks->serials;
	process->is_target = tasks->filter->kind == FILTER_NONE;
	process->unread = true;
	process->doubted = tasks->gap_ns;
	text_copy(process->comm, COMM_SIZE, "[unknown]");
	process->unhashed = (struct thread){ .tid = NO_ID, .serial = ++tasks->serials, .process = process };
	set_name(&process->unhashed, "[exiting]");
	((struct process_slot *)map_insert(&tasks->processes, &pid, NULL))->process = process;
	return process;
}

static struct thread *add_thread(struct tasks *tasks, struct process *process, int32_t tid)
{
	struct thread *const thread = ecalloc(1, sizeof(*thread));

	*thread = (struct thread){ .tid = tid, .serial = ++tasks->serials, .process = process, .comm = "[unknown]" };
	process->thread_count++;
	remove_thread(tasks, tid);
	((struct thread_slot *)map_insert(&tasks->threads, &tid, NULL))->thread = thread;
	return thread;
}

static struct thread *thread_of(struct tasks *tasks, struct process *process, int32_t tid)
{
	struct thread *const thread = tid > 0 ? tasks_find_thread(tasks, tid) : &process->unhashed;

	return thread && thread->process == process ? thread : add_thread(tasks, process, tid);
}

static struct process *process_of(struct tasks *tasks, int32_t pid)
{
	struct process *const process = tasks_find_process(tasks, pid);

	return process ? process : add_process(tasks, pid);
}

struct thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid)
{
	if (tasks->last && tasks->last->tid == tid && tasks->last->process->pid == pid)
		return tasks->last;

	struct process *const process =
		tasks->filter->kind == FILTER_TASKS ? tasks_find_process(tasks, pid) : process_of(tasks, pid);
	return process ? tasks->last = thread_of(tasks, process, pid > 0 ? tid : NO_ID) : NULL;
}

/* Samples have pid 0 for a task outside our pid namespace, and -1 for one that has already been reaped. */
static void add_stand_in(struct tasks *tasks, int32_t pid, const char *name)
{
	struct process *const process = add_process(tasks, pid);

	process->unread = false;
	process->unhashed.tid = pid;
	set_name(&process->unhashed, name);
}

static struct thread *add_named_target(struct tasks *tasks, int32_t pid, int32_t tid)
{
	if (!tasks_find_process(tasks, pid))
		vector_push(&tasks->to_scan, pid);
	return thread_of(tasks, process_of(tasks, pid), tid);
}

void tasks_init(struct tasks *tasks, const struct task_filter *filter, struct images *images, struct cgroups *cgroups)
{
	*tasks = (struct tasks){ .filter = filter, .images = images, .cgroups = cgroups, .memory_since_ns = NEVER };
	map_init(&tasks->threads, sizeof(int32_t), sizeof(struct thread_slot));
	map_init(&tasks->processes, sizeof(int32_t), sizeof(struct process_slot));
	add_stand_in(tasks, 0, "[outside]");
	add_stand_in(tasks, NO_ID, "[exiting]");
	vector_for_each(pid, &filter->pids)
		add_named_target(tasks, *pid, *pid)->process->is_target = true;
	vector_for_each(id, &filter->threads)
		add_named_target(tasks, id->pid, id->tid)->membership = CHOSEN;
	if (filter->command_pid)
		thread_of(tasks, process_of(tasks, filter->command_pid), filter->command_pid)->process->awaits_exec =
			true;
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
	set_name(&tasks_find_process(tasks, 0)->unhashed, "swapper");
}

void tasks_deinit(struct tasks *tasks)
{
	while (tasks->threads.count)
		remove_thread(tasks, ((const struct thread_slot *)map_at(&tasks->threads, 0))->tid);
	map_for_each(struct process_slot, slot, &tasks->processes)
		free_process(slot->process);
	map_deinit(&tasks->threads);
	map_deinit(&tasks->processes);
	vector_deinit(&tasks->earlier_children);
	vector_deinit(&tasks->to_scan);
	vector_deinit(&tasks->exited);
}

static struct process *fork_process(struct tasks *tasks, const struct change *change, const struct thread *parent)
{
	struct process *const child = add_process(tasks, change->pid);
	const struct process *const from = parent->process;

	child->is_target |= tasks->filter->inherit && thread_is_target(parent);
	child->unread = from->unread || from->pid <= 0;
	if (from->unread && child->is_target && !from->scanning && !id_vector_has(&tasks->to_scan, from->pid))
		vector_push(&tasks->to_scan, from->pid); /* its next child may be too short to be read itself */
	child->doubted = from->doubted;
	child->cgroup = from->cgroup;
	child->program_ns = change->time_ns;
	vector_append(&child->mappings, from->mappings.items, from->mappings.count);
	vector_append(&child->memory, from->memory.items, from->memory.count);
	child->knows_memory = from->knows_memory;
	return child;
}

static void apply_fork(struct tasks *tasks, const struct change *change)
{
	const bool is_process = change->pid != change->parent.pid;
	const bool follows = tasks->filter->inherit || tasks->filter->kind != FILTER_TASKS;

	if (change->pid <= 0 || change->tid <= 0 || change->tid == change->parent.tid)
		return;

	/* The id has a new owner now, whether or not that is of interest. */
	const struct thread *const parent = tasks_thread(tasks, change->parent.pid, change->parent.tid);
	if (is_process || !parent) {
		remove_thread(tasks, change->tid);
		map_remove(&tasks->processes, &change->pid);
		tasks->last = NULL;
	}
	if (!parent || (is_process && tasks->filter->kind == FILTER_TASKS && !(follows && thread_is_target(parent))))
		return;

	struct thread *const child =
		add_thread(tasks, is_process ? fork_process(tasks, change, parent) : parent->process, change->tid);
	child->forked = true;
	child->born_ns = child->seen_ns = change->time_ns;
	if (!is_process)
		child->membership = follows ? parent->membership : LEFT_OUT;
	if (parent->named && parent->tid > 0)
		set_name(child, parent->comm);
}

static void apply_exec(const struct tasks *tasks, struct thread *thread, const struct change *change)
{
	struct process *const process = thread->process;

	vector_deinit(&process->earlier.mappings);
	if (tasks->has_late_samples) {
		process->earlier.mappings = process->mappings;
		process->mappings = (space){ 0 };
	}
	process->mappings.count = 0;
	vector_reserve(&process->mappings, USUAL_MAPPINGS);
	process->earlier.program_ns = process->program_ns;
	text_copy(process->earlier.comm, COMM_SIZE, thread->named ? thread->comm : "");
	process->memory.count = 0;
	process->knows_memory = change->time_ns >= tasks->memory_since_ns;
	process->jit = NULL;
	process->unread = process->doubted = false;
	process->program_ns = change->time_ns;
	process->is_target |= process->awaits_exec;
	thread->exited = false; /* when another thread execs, the main one exits and that one takes its tid */
	thread->origin = 0;
	set_name(thread, change->name);
}

static void apply_map(struct tasks *tasks, struct process *process, const struct change *change)
{
	if (change->time_ns >= tasks->memory_since_ns) {
		const struct mapping memory =
			images_map_data(tasks->images, &change->map, change->name, change->time_ns);

		space_map(&process->memory, &memory);
	}

	/* Code may be writable for a moment, but what takes the place of a file's shows that the file has gone. */
	if (change->kind == CHANGE_DATA_MAP) {
		if (maps_is_anonymous(change->name) &&
		    space_has_file(&process->mappings, change->map.start, change->map.end))
			space_unmap(&process->mappings, change->map.start, change->map.end);
		return;
	}

	const struct mapping mapping = images_map(tasks->images, &change->map, change->name, change->time_ns);

	if (process->jit && mapping.image->kind == IMAGE_JIT &&
	    space_has_file(&process->mappings, mapping.start, mapping.end))
		process->jit->jit->remaps_are_due = true;
	space_map(&process->mappings, &mapping);
}

static void apply_to_thread(struct tasks *tasks, const struct change *change)
{
	struct thread *const thread = change->pid > 0 ? tasks_thread(tasks, change->pid, change->tid) : NULL;

	if (!thread)
		return;
	thread->seen_ns = change->time_ns;
	if (change->kind == CHANGE_EXIT) {
		end_thread(tasks, thread);
		if (thread->process->jit && thread->tid == change->pid) /* a runtime may write its names last of all */
			images_look_at_jit(tasks->images, thread->process->jit, &thread->process->mappings,
			                   change->time_ns);
	} else if (change->kind == CHANGE_COMM) {
		set_name(thread, change->name);
	} else if (change->kind == CHANGE_EXEC) {
		apply_exec(tasks, thread, change);
	} else {
		apply_map(tasks, thread->process, change);
	}
}

/* At both ends of a gap, since records from other CPUs that lie within it may have been overtaken by lost ones. */
static void apply_gap(struct tasks *tasks, const struct change *change)
{
	const bool ends = change->kind == CHANGE_GAP_END;

	tasks->open_gaps = ends ? tasks->open_gaps - 1 : tasks->open_gaps + 1;
	tasks->gap_ns = change->time_ns;
	map_for_each(struct thread_slot, slot, &tasks->threads) {
		struct process *const process = slot->thread->process;

		slot->thread->named = false;
		process->mappings.count = process->earlier.mappings.count = process->memory.count = 0;
		process->knows_memory = false;
		process->unread = process->doubted = true;
		if (process->jit)
			process->jit->jit->remaps_are_due = true;
		process->is_target |= process->awaits_exec;

		/* The children that it started meanwhile are known to /proc alone. */
		if (ends && tasks->filter->kind == FILTER_TASKS && slot->tid == process->pid)
			vector_push(&tasks->to_scan, process->pid);
	}
}

void tasks_apply_change(struct tasks *tasks, const struct change *change)
{
	switch (change->kind) {
	case CHANGE_FORK:
		apply_fork(tasks, change);
		break;
	case CHANGE_EXIT:
	case CHANGE_COMM:
	case CHANGE_EXEC:
	case CHANGE_MAP:
	case CHANGE_DATA_MAP:
		apply_to_thread(tasks, change);
		break;
	case CHANGE_KERNEL_MAP:
		images_map_kernel(tasks->images, &change->map, change->name);
		break;
	case CHANGE_KSYMBOL_ADD:
		images_add_ksymbol(tasks->images, change->ksymbol.start, change->ksymbol.end, change->name,
		                   change->ksymbol.is_bpf, change->time_ns);
		break;
	case CHANGE_KSYMBOL_REMOVE:
		images_remove_ksymbol(tasks->images, change->ksymbol.start, change->ksymbol.end);
		break;
	case CHANGE_CGROUP:
		cgroups_name(tasks->cgroups, change->cgroup, change->name);
		break;
	case CHANGE_GAP_BEGIN:
	case CHANGE_GAP_END:
		apply_gap(tasks, change);
		break;
	case CHANGE_WAITS_END:
	case CHANGE_WAITS_BEGIN:
		break;
	}
}

/*
 * Every mapping made since we began to look has had its record, so whatever else /proc shows was there all along.
 * After a gap that no longer holds.
 */
static void take_maps(struct tasks *tasks, struct process *process, const struct scan *scan)
{
	const uint64_t since_ns = process->doubted ? scan->ended_ns : 0;
	const bool takes_code = process->unread && scan->request.wants_maps;
	const bool takes_memory =
		!process->knows_memory && scan->request.wants_memory && scan->began_ns >= tasks->memory_since_ns;

	vector_for_each(map, &scan->maps) {
		if (takes_code && map->is_executable) {
			const struct mapping mapping = images_map(tasks->images, &map->range, map->path, since_ns);

			space_fill(&process->mappings, &mapping);
		}
		if (takes_memory) {
			const struct mapping memory = images_map_data(tasks->images, &map->range, map->path, since_ns);

			space_fill(&process->memory, &memory);
		}
	}
	process->unread &= !takes_code;
	process->knows_memory |= takes_memory;
}

static void take_children(struct tasks *tasks, const struct process *process, const struct scan *scan)
{
	vector_for_each(child, &scan->children) {
		if (!process->is_target || *child == getpid() || tasks_find_process(tasks, *child) ||
		    id_vector_has(&tasks->earlier_children, *child))
			continue;
		if (!tasks->gap_ns) {
			vector_push(&tasks->earlier_children, *child);
			continue;
		}

		struct thread *const adopted = add_named_target(tasks, *child, *child);
		adopted->forked = adopted->process->is_target = true;
	}
}

void tasks_apply_scan(struct tasks *tasks, const struct scan *scan)
{
	struct process *process = tasks_find_process(tasks, scan->request.pid);

	if (!process && (!scan->threads.count || tasks->filter->kind == FILTER_TASKS))
		return;
	if (!process)
		process = add_process(tasks, scan->request.pid);
	process->scanning = false;
	if (scan->cgroup_id && !scan->request.wants_cgroup)
		process->cgroup = scan->cgroup_id;

	/* It may have read another program than the one that runs now. */
	if (MAX(process->program_ns, tasks->gap_ns) > scan->began_ns || tasks->open_gaps)
		return;
	process->scanned_ns = scan->began_ns;
	if (scan->other_user)
		return;
	process->is_target |= tasks->filter->kind == FILTER_USER;
	vector_for_each(found, &scan->threads) {
		struct thread *const thread = thread_of(tasks, process, found->tid);

		if (!thread->named)
			set_name(thread, found->comm);
	}
	take_maps(tasks, process, scan);
	take_children(tasks, process, scan);
	if (scan->cgroup && scan->request.wants_cgroup) {
		process->cgroup = hash_string(0, scan->cgroup);
		cgroups_name(tasks->cgroups, process->cgroup, scan->cgroup);
	}
}

void tasks_list_targets(const struct tasks *tasks, uint64_t born_before_ns, id_vector *pids)
{
	map_for_each(const struct thread_slot, slot, &tasks->threads)
		if (!slot->thread->exited && slot->thread->born_ns < born_before_ns &&
		    !tasks_leave_out(tasks, slot->tid))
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

bool tasks_leave_out(const struct tasks *tasks, int32_t tid)
{
	const struct thread *const thread = tasks_find_thread(tasks, tid);

	return thread && !thread_is_target(thread) && !(thread->process->awaits_exec && !thread->process->is_target);
}

bool tasks_have_descendants(const struct tasks *tasks)
{
	map_for_each(const struct thread_slot, slot, &tasks->threads)
		if (slot->thread->forked && !slot->thread->exited && thread_is_target(slot->thread))
			return true;
	return false;
}

static void mark_actor(const struct thread *thread)
{
	if (thread->actor)
		thread->actor->in_use = true;
}

void tasks_bury(struct tasks *tasks, uint64_t seen_before_ns)
{
	size_t kept = 0, next = 0;

	/* Their order is nearly that of their last samples, so a few that are too young end the search. */
	for (; next < tasks->exited.count && kept < MAX_STRAGGLERS; next++) {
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
	map_for_each(const struct thread_slot, slot, &tasks->threads)
		mark_actor(slot->thread);

	/* A process whose pid has been reused is never asked about again, so what it refers to may go. */
	map_for_each(const struct process_slot, slot, &tasks->processes) {
		if (slot->process->program_ns < replaced_before_ns)
			vector_deinit(&slot->process->earlier.mappings);
		space_mark(&slot->process->earlier.mappings);
		space_mark(&slot->process->mappings);
		space_mark(&slot->process->memory);
		if (slot->process->jit)
			slot->process->jit->in_use = true;
		mark_actor(&slot->process->unhashed);
		cgroups_use(tasks->cgroups, slot->process->cgroup);
	}
}

void tasks_verify(struct tasks *tasks)
{
	map_for_each(struct thread_slot, slot, &tasks->threads)
		if (!slot->thread->exited && kill(slot->tid, 0) && errno == ESRCH)
			end_thread(tasks, slot->thread);
}
