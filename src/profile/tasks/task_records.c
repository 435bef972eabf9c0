#include "src/profile/tasks/task_records.h"

#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/find/proc_maps.h"
#include "symbols/kinds/jit.h"

enum {
	USUAL_MAPPINGS = 6,
	FEW_MAPPINGS = 64,

	/* The kernel has no record for munmap. Past either limit, the mappings are read again from /proc. */
	MAX_MAPPINGS = 1 << 17, /* for one process: twice the default of vm.max_map_count */
	MAX_INHERITED = 1 << 20 /* the mappings that forks have copied, over all processes */
};

static struct process *fork_process(struct tasks *tasks, const struct sideband_record *sideband,
                                    const struct thread *parent)
{
	struct process *const child = tasks_add_process(tasks, sideband->pid);
	const struct process *const from = parent->process;

	child->is_target |= tasks->filter->inherit && thread_is_target(parent);
	child->needs_maps = from->needs_maps || from->pid <= 0;
	if (from->needs_maps && child->is_target && !from->scanning && !id_vector_has(&tasks->to_scan, from->pid))
		/* The parent's next child may exit before it can be scanned. */
		vector_push(&tasks->to_scan, from->pid);
	child->lost_records = from->lost_records;
	child->cgroup = from->cgroup;
	child->program_ns = sideband->time_ns;
	command_line_inherit(child->command_line, from->command_line);
	/* perf makes up records without a time for the processes that already run. */
	process_infos_set_start(&tasks->labels->processes, child->lifetime, sideband->parent.pid,
	                        sideband->time_ns ? (int64_t)sideband->time_ns : UNKNOWN_TIME);
	if (tasks->inherited + from->mappings.count + from->memory.count > MAX_INHERITED) {
		child->needs_maps = true;
		return child;
	}
	tasks->inherited += child->inherited = from->mappings.count + from->memory.count;
	vector_append(&child->mappings, from->mappings.items, from->mappings.count);
	vector_append(&child->memory, from->memory.items, from->memory.count);
	child->knows_memory = from->knows_memory;
	return child;
}

static void apply_fork(struct tasks *tasks, const struct sideband_record *sideband)
{
	const bool is_process = sideband->pid != sideband->parent.pid;
	const bool follows = tasks->filter->inherit || tasks->filter->kind != FILTER_TASKS;

	if (sideband->pid <= 0 || sideband->tid <= 0 || sideband->tid == sideband->parent.tid)
		return;

	/* Release the ids before finding the parent, because that may free the process of a parent with no tid. */
	if (is_process || !tasks_thread(tasks, sideband->parent.pid, sideband->parent.tid))
		tasks_release_ids(tasks, sideband->pid, sideband->tid);

	const struct thread *const parent = tasks_thread(tasks, sideband->parent.pid, sideband->parent.tid);
	if (!parent || (is_process && tasks->filter->kind == FILTER_TASKS && !(follows && thread_is_target(parent))))
		return;

	struct thread *const child = tasks_add_thread(
		tasks, is_process ? fork_process(tasks, sideband, parent) : parent->process, sideband->tid);
	child->forked = true;
	child->born_ns = child->seen_ns = sideband->time_ns;
	if (!is_process)
		child->membership = follows ? parent->membership : LEFT_OUT;
	if (parent->named && parent->tid > 0)
		thread_set_name(child, parent->comm);
}

static void apply_exec(struct tasks *tasks, struct thread *thread, const struct sideband_record *sideband,
                       bool has_late_samples)
{
	struct process *const process = thread->process;

	vector_deinit(&process->earlier.mappings);
	if (has_late_samples) {
		process->earlier.mappings = process->mappings;
		process->mappings = (address_space){ 0 };
	}
	if (process->mappings.capacity > FEW_MAPPINGS)
		vector_deinit(&process->mappings);
	tasks->inherited -= process->inherited;
	process->inherited = process->mappings.count = 0;
	vector_reserve(&process->mappings, USUAL_MAPPINGS);
	process->earlier.program_ns = process->program_ns;
	text_copy(process->earlier.comm, COMM_SIZE, thread->named ? thread->comm : "");
	vector_deinit(&process->memory);
	process->knows_memory = sideband->time_ns >= tasks->memory_since_ns;
	process->jit = NULL;
	process->needs_maps = process->lost_records = false;
	process->program_ns = sideband->time_ns;
	process->is_target |= process->awaits_exec;
	process->earlier.command_line = process->command_line;
	tasks_renew_command_line(tasks, process);
	process->has_lost_main_thread = false;
	process->lifetime->end_ns = NOT_ENDED;
	if (process->awaits_exec) /* The command has waited for ptop since its fork. */
		process_infos_set_start(&tasks->labels->processes, process->lifetime, getpid(),
		                        (int64_t)sideband->time_ns);
	/* When a secondary thread execs, the main thread exits and the other takes over its tid. */
	thread->exited = false;
	thread->origin = 0;
	thread_set_name(thread, sideband->name);
}

static void forget_mappings(struct process *process)
{
	process->mappings.count = process->earlier.mappings.count = process->memory.count = 0;
	process->knows_memory = false;
	process->needs_maps = process->lost_records = true;
	if (process->jit)
		jit_suspect_remaps(process->jit);
}

static void apply_map(struct tasks *tasks, struct process *process, const struct sideband_record *sideband)
{
	if (MAX(process->mappings.count, process->memory.count) >= MAX_MAPPINGS)
		forget_mappings(process);
	if (sideband->time_ns >= tasks->memory_since_ns) {
		const struct mapping memory =
			dso_cache_map_data(tasks->dsos, &sideband->map, sideband->name, sideband->time_ns);

		address_space_map(&process->memory, &memory);
	}

	/*
	 * Code may be made writable for a moment, so a data mapping does not remove code. But anonymous memory at a
	 * file's address shows that the file has been unmapped.
	 */
	if (sideband->kind == SIDEBAND_DATA_MAP) {
		if (proc_maps_is_anonymous(sideband->name) &&
		    address_space_has_file(&process->mappings, sideband->map.start, sideband->map.end))
			address_space_unmap(&process->mappings, sideband->map.start, sideband->map.end);
		return;
	}

	const struct mapping mapping = dso_cache_map(tasks->dsos, &sideband->map, sideband->name, sideband->time_ns);

	if (process->jit && dso_is_generated(mapping.dso) &&
	    address_space_has_file(&process->mappings, mapping.start, mapping.end))
		jit_suspect_remaps(process->jit);
	address_space_map(&process->mappings, &mapping);
}

static void apply_to_thread(struct tasks *tasks, const struct sideband_record *sideband, bool has_late_samples)
{
	struct thread *const thread = sideband->pid > 0 ? tasks_thread(tasks, sideband->pid, sideband->tid) : NULL;

	if (!thread)
		return;
	thread->seen_ns = sideband->time_ns;
	if (sideband->kind == SIDEBAND_EXIT) {
		tasks_end_thread(tasks, thread);
		thread->process->has_lost_main_thread |= thread->tid == sideband->pid;
		if (thread->process->has_lost_main_thread)
			thread->process->lifetime->end_ns = (int64_t)sideband->time_ns;
		tasks->lasting_exits += thread->tid == sideband->pid && thread->process->is_target &&
		                        sideband->time_ns >= thread->process->program_ns + LASTING_NS;
		if (thread->process->jit &&
		    thread->tid == sideband->pid) /* A JIT runtime may write its symbols just before it exits. */
			jit_poll(thread->process->jit, NULL, &thread->process->mappings, sideband->time_ns);
	} else if (sideband->kind == SIDEBAND_COMM) {
		thread_set_name(thread, sideband->name);
	} else if (sideband->kind == SIDEBAND_EXEC) {
		apply_exec(tasks, thread, sideband, has_late_samples);
	} else {
		apply_map(tasks, thread->process, sideband);
	}
}

/*
 * Forgets names and mappings at both ends of a gap. A record that arrived during the gap, from another CPU, may have
 * been superseded by a lost one.
 */
static void apply_gap(struct tasks *tasks, const struct sideband_record *sideband)
{
	const bool ends = sideband->kind == SIDEBAND_GAP_END;

	tasks->open_gaps = ends ? tasks->open_gaps - 1 : tasks->open_gaps + 1;
	tasks->gap_ns = sideband->time_ns;
	map_for_each(struct thread_slot, slot, &tasks->threads) {
		struct process *const process = slot->thread->process;

		slot->thread->named = false;
		forget_mappings(process);
		if (!slot->thread->exited &&
		    (process->command_line->samples || process->command_line->text || process->command_line->inherited))
			tasks_renew_command_line(tasks, process);
		process->is_target |= process->awaits_exec;

		/* Only /proc knows the children that the process started during the gap. */
		if (ends && tasks->filter->kind == FILTER_TASKS && slot->tid == process->pid)
			vector_push(&tasks->to_scan, process->pid);
	}
}

void tasks_apply_sideband(struct tasks *tasks, const struct sideband_record *sideband, bool has_late_samples)
{
	switch (sideband->kind) {
	case SIDEBAND_FORK:
		apply_fork(tasks, sideband);
		break;
	case SIDEBAND_EXIT:
	case SIDEBAND_COMM:
	case SIDEBAND_EXEC:
	case SIDEBAND_MAP:
	case SIDEBAND_DATA_MAP:
		apply_to_thread(tasks, sideband, has_late_samples);
		break;
	case SIDEBAND_KERNEL_MAP:
		dso_cache_map_kernel(tasks->dsos, &sideband->map, sideband->name);
		break;
	case SIDEBAND_KSYMBOL_ADD:
		kernel_add_ksymbol(dso_cache_kernel(tasks->dsos), sideband->ksymbol.start, sideband->ksymbol.end,
		                   sideband->name, sideband->ksymbol.is_bpf, sideband->time_ns);
		break;
	case SIDEBAND_KSYMBOL_REMOVE:
		kernel_remove_ksymbol(dso_cache_kernel(tasks->dsos), sideband->ksymbol.start, sideband->ksymbol.end);
		break;
	case SIDEBAND_CGROUP:
		cgroups_name(tasks->cgroups, sideband->cgroup, sideband->name);
		break;
	case SIDEBAND_GAP_BEGIN:
	case SIDEBAND_GAP_END:
		apply_gap(tasks, sideband);
		break;
	case SIDEBAND_WAITS_END:
	case SIDEBAND_WAITS_BEGIN:
		break;
	}
}

/*
 * Every mapping made since profiling began has had a record, so any other mapping in /proc has existed all along. After
 * lost records, a mapping is known to be valid only from the end of the scan.
 */
static void apply_scanned_maps(struct tasks *tasks, struct process *process, const struct scan *scan)
{
	const uint64_t since_ns = process->lost_records ? scan->ended_ns : 0;
	const bool takes_code = process->needs_maps && scan->request.wants_maps;
	const bool takes_memory =
		!process->knows_memory && scan->request.wants_memory && scan->began_ns >= tasks->memory_since_ns;

	vector_for_each(map, &scan->maps) {
		if (takes_code && map->is_executable) {
			const struct mapping mapping = dso_cache_map(tasks->dsos, &map->range, map->path, since_ns);

			address_space_fill(&process->mappings, &mapping);
		}
		if (takes_memory) {
			const struct mapping memory = dso_cache_map_data(tasks->dsos, &map->range, map->path, since_ns);

			address_space_fill(&process->memory, &memory);
		}
	}
	process->needs_maps &= !takes_code;
	process->knows_memory |= takes_memory;
}

static void adopt_children(struct tasks *tasks, const struct process *process, const struct scan *scan)
{
	vector_for_each(child, &scan->children)
		if (process->is_target && *child != getpid() && !tasks_find_process(tasks, *child))
			tasks_adopt(tasks, *child);
}

void tasks_apply_scan(struct tasks *tasks, const struct scan *scan)
{
	struct process *process = tasks_find_process(tasks, scan->request.pid);

	if (!process && (!scan->threads.count || tasks->filter->kind == FILTER_TASKS))
		return;
	if (!process)
		process = tasks_add_process(tasks, scan->request.pid);
	process->scanning = false;
	if (scan->cgroup_id && !scan->request.wants_cgroup)
		process->cgroup = scan->cgroup_id;

	/* After an exec or a gap, the scan may describe another program than the current one. */
	if (MAX(process->program_ns, tasks->gap_ns) > scan->began_ns || tasks->open_gaps)
		return;
	process->scanned_ns = scan->began_ns;
	if (scan->other_user)
		return;
	process->is_target |= tasks->filter->kind == FILTER_USER;
	vector_for_each(found, &scan->threads) {
		struct thread *const thread = tasks_thread_of(tasks, process, found->tid);

		if (!thread->named)
			thread_set_name(thread, found->comm);
	}
	apply_scanned_maps(tasks, process, scan);
	adopt_children(tasks, process, scan);
	if (scan->cgroup && scan->request.wants_cgroup) {
		process->cgroup = hash_string(0, scan->cgroup);
		cgroups_name(tasks->cgroups, process->cgroup, scan->cgroup);
	}
}
