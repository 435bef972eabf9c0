#include "src/profile/resolve/sample.h"

#include <math.h>

#include "src/base/text.h"
#include "src/profile/resolve/callchain.h"
#include "src/profile/resolve/idle.h"
#include "src/profile/resolve/mem_branch.h"
#include "src/runtimes/runtimes.h"

/* No record reports that a process has changed its user or, on old kernels, its cgroup. So /proc is polled. */
#define RECHECK_NS SECOND

/* The limit on parked raw stacks. Beyond it, a stack is cut off at the first frame that would have to wait. */
#define MAX_PARKED_BYTES (16 * MIB)

/* Every sample of a runtime with an unwinder is parked, so there must be room for several whole batches. */
#define MAX_PARKED_BYTES_WITH_RUNTIMES (64 * MIB)

/* Switch records carry no cgroup, so they get the cgroup of the thread's last sample. */
static uint64_t cgroup_of(const struct resolver *resolver, const struct thread *thread,
                          const struct histogram_entry *entry)
{
	if (resolver->store->config.samples_have_cgroup && entry->key.cgroup)
		return entry->key.cgroup;
	return resolver->store->config.samples_have_cgroup && thread->label && thread->label->names.cgroup
	               ? thread->label->names.cgroup
	               : thread->process->cgroup;
}

static struct task_label *label_of(struct resolver *resolver, struct thread *thread,
                                   const struct histogram_entry *entry)
{
	const struct profile_config *const config = &resolver->store->config;
	struct process *const process = thread->process;
	struct task_names labels = {
		.process = process->serial,
		.thread = thread->serial,
		.cgroup = cgroup_of(resolver, thread, entry),
		.lifetime = process->lifetime,
		.pid = process->pid,
		.tid = thread->tid,
	};

	if (process->program_ns > entry->last_ns) { /* the process has exec'd while the entry was parked */
		const bool is_known = *process->earlier.comm && process->earlier.program_ns <= entry->last_ns;

		text_copy(labels.comm, COMM_SIZE, is_known ? process->earlier.comm : "[unknown]");
		memcpy(labels.process_comm, labels.comm, COMM_SIZE);
		labels.command_line = is_known ? process->earlier.command_line : NULL;
	} else {
		memcpy(labels.comm, thread->comm, COMM_SIZE);
		memcpy(labels.process_comm, process->comm, COMM_SIZE);
		labels.command_line = process->command_line;
	}
	process_note_sample(process, thread, entry->last_ns, MAX(entry->weight.samples, 1));
	if (config->reads_processes && entry->last_ns >= process->command_due_ns)
		command_reads_ask(&resolver->commands, process, entry->first_ns,
		                  command_lines_are_read(config->filter, config->runtimes->is_enabled));
	return tasks_label_thread(&resolver->tasks, thread, &labels);
}

static bool is_due_for_recheck(const struct process *process, uint64_t time_ns)
{
	return process->scanned_ns <= process->program_ns || process->scanned_ns + RECHECK_NS < time_ns;
}

/* Returns whether a scan of /proc could supply something that the sample needs. */
static bool needs_scan(const struct resolver *resolver, const struct thread *thread,
                       const struct histogram_entry *entry)
{
	const struct process *const process = thread->process;

	if (process->pid <= 0 || resolver->store->config.is_offline || process->scanned_ns > entry->last_ns ||
	    resolver->tasks.open_gaps)
		return false;
	if (!thread_is_target(thread))
		return resolver->store->config.filter->kind == FILTER_USER && !thread->exited &&
		       is_due_for_recheck(process, entry->last_ns);
	if (!thread->named ||
	    (process->needs_maps && (entry->key.mode == MODE_USER || entry->raw_stack || entry->hardware.kind)) ||
	    (entry->hardware.kind == SAMPLE_ATTR_DATA && !process->knows_memory))
		return true;
	return !resolver->store->config.samples_have_cgroup && !thread->exited &&
	       process->scanned_ns <= process->program_ns;
}

/* Divides the samples among the parts of the code, by their shares. */
static void add_parts(struct resolver *resolver, struct cell whole, const struct histogram_entry *entry,
                      const struct code_parts *code)
{
	const struct jit_part *const parts = code->parts;
	const size_t count = code->count;
	struct weight left = entry->weight;
	double share = 0;

	for (size_t i = 0; i < count && left.samples; i++) {
		const uint64_t taken = entry->weight.samples - left.samples;
		const uint64_t due = (uint64_t)llround((share += parts[i].share) * (double)entry->weight.samples);
		const uint64_t samples = i + 1 == count ? left.samples : MIN(minus_or_zero(due, taken), left.samples);
		const double part = (double)samples / (double)left.samples;

		whole.key.offset = parts[i].offset;
		whole.weight = samples == left.samples ? left
		                                       : (struct weight){ samples, (uint64_t)((double)left.sum * part),
			                                                  left.squares * part };
		left = (struct weight){ left.samples - samples, left.sum - whole.weight.sum,
			                left.squares - whole.weight.squares };
		if (samples)
			resolver_add_cell(resolver, store_slice(resolver->store, entry->first_ns), whole);
	}
}

/* Each moment of the elapsed time is divided among the threads that ran in it. */
static void add_wall(struct resolver *resolver, struct cell cell, const struct histogram_entry *entry)
{
	const struct event *const wall = events_find_computed(resolver->store->config.events, COMPUTED_WALL);

	if (!wall)
		return;
	cell.key.event = (uint8_t)wall->id;
	cell.weight.sum /= entry->running_threads;
	cell.weight.squares /= (double)entry->running_threads * entry->running_threads;
	resolver_add_cell(resolver, store_slice(resolver->store, entry->first_ns), cell);
}

static bool may_wait_for(const struct resolver *resolver, const struct histogram_entry *entry, uint64_t longest_ns)
{
	const struct runtimes *const runtimes = resolver->store->config.runtimes;
	const size_t limit =
		runtimes && runtimes->interpreters.processes.count ? MAX_PARKED_BYTES_WITH_RUNTIMES : MAX_PARKED_BYTES;

	return resolver->store->config.is_offline || (entry->last_ns + longest_ns > resolver->store->time_ns &&
	                                              (!entry->raw_stack || resolver->parked_bytes < limit));
}

static bool may_wait(const struct resolver *resolver, const struct histogram_entry *entry)
{
	return may_wait_for(resolver, entry, MAX_PARKED_NS);
}

/*
 * Decides whether a sample of pid 0 counts. In a pid namespace, pid 0 is the idle task or any task outside. Without
 * kernel symbols, every sample of the idle task is taken to be in the idle loop.
 */
static enum resolve_result check_idle(struct resolver *resolver, const struct histogram_entry *entry)
{
	const enum resolve_result unless_known = resolver->store->config.pid_0_is_idle ? RESOLVE_NOT_TARGET : RESOLVED;

	if (!resolver->store->config.leaves_out_idle || entry->key.mode != MODE_KERNEL)
		return unless_known;

	const struct dso_offset location =
		dso_cache_locate_kernel(resolver->store->dsos, entry->key.ip, entry->first_ns, entry->last_ns);
	const struct dso *const dso = dso_canonical(location.dso);
	const struct sym_location sym = dso_resolve(dso, location.offset);
	if (dso_state(dso) != DSO_LOADED)
		return may_wait(resolver, entry) ? RESOLVE_LATER : RESOLVE_NOT_TARGET;
	if (!sym_is_named(&sym))
		return unless_known;
	return function_is_idle(symtab_name(dso_symtab(dso), sym.symbol)) ? RESOLVE_NOT_TARGET : RESOLVED;
}

static enum resolve_result find_thread(struct resolver *resolver, const struct histogram_entry *entry,
                                       struct thread **found)
{
	const enum resolve_result result = entry->key.pid ? RESOLVED : check_idle(resolver, entry);

	if (result != RESOLVED)
		return result;

	struct thread *const thread = *found = tasks_thread(&resolver->tasks, entry->key.pid, entry->key.tid);
	if (!thread)
		return RESOLVE_NOT_TARGET;
	/* BPF has checked the user at the time of the sample. A scan of /proc could miss a short-lived process. */
	if (resolver->store->config.filter->kind == FILTER_USER &&
	    resolver->store->config.counters.filtered_events & EVENT_BIT(entry->key.event))
		process_make_target(thread->process);
	thread_note_sample(thread, entry->last_ns);
	if (may_wait(resolver, entry) && needs_scan(resolver, thread, entry)) {
		resolver_ask_for_scan(resolver, thread->process);
		return RESOLVE_LATER;
	}
	if (!thread_is_target(thread))
		return RESOLVE_NOT_TARGET;

	/* The sample does not wait for this scan, because its mappings are likelier to change than its cgroup. */
	if (!resolver->store->config.samples_have_cgroup && thread->process->pid > 0 && !thread->exited &&
	    is_due_for_recheck(thread->process, entry->last_ns))
		resolver_ask_for_scan(resolver, thread->process);
	if (thread->process->jit)
		dso_cache_apply_remaps(resolver->store->dsos, thread->process->jit, &thread->process->mappings);
	return RESOLVED;
}

/* Whether a counter that excludes the kernel has overflowed in user code, and its interrupt has come in the kernel. */
static bool has_skidded(const struct store *store, const struct histogram_entry *entry)
{
	const struct event *const event =
		entry->key.mode == MODE_KERNEL ? events_find_id(store->config.events, entry->key.event) : NULL;

	return event && !event_is_software(event) &&
	       ((event->modifiers.levels & (LEVEL_USER | LEVEL_KERNEL)) == LEVEL_USER ||
	        (!store->config.sees_kernel && !store->config.is_offline));
}

enum resolve_result resolve_samples(struct resolver *resolver, const struct histogram_entry *entry)
{
	struct thread *thread;
	const enum resolve_result result = find_thread(resolver, entry, &thread);

	if (result != RESOLVED)
		return result;
	if (!thread_accepts_origin(thread, entry->key.origin))
		return RESOLVE_NOT_TARGET;

	const struct resolve_context context = { resolver, thread->process, entry, may_wait(resolver, entry),
		                                 may_wait_for(resolver, entry, MAX_PARKED_FOR_FILES_NS) };
	struct code_parts code = { dso_cache_pseudo(resolver->store->dsos, PSEUDO_SKID), { { 0, 1 } }, 1 };
	const bool is_known = has_skidded(resolver->store, entry) ||
	                      resolve_address(&context, entry->key.mode, entry->key.ip, entry->first_ns, &code);
	struct cell cell = {
		.key = { .dso = code.dso,
		         .offset = code.parts->offset,
		         .cpu = entry->key.cpu,
		         .event = entry->key.event },
		.weight = entry->weight,
	};

	if ((!is_known && context.may_wait) ||
	    (entry->hardware.kind && !resolve_mem_branch(&context, &cell.key.attr)) ||
	    !callchain_resolve(&context, &cell.key))
		return RESOLVE_LATER;
	cell.key.task = label_of(resolver, thread, entry);
	if (code.count > 1)
		add_parts(resolver, cell, entry, &code);
	else
		resolver_add_cell(resolver, store_slice(resolver->store, entry->first_ns), cell);
	if (entry->running_threads)
		add_wall(resolver, cell, entry);
	return RESOLVED;
}

enum resolve_result resolve_task(struct resolver *resolver, const struct histogram_entry *entry,
                                 struct resolve_context *context, struct cell_key *key)
{
	struct thread *thread;
	const enum resolve_result result = find_thread(resolver, entry, &thread);

	if (result != RESOLVED)
		return result;
	*context = (struct resolve_context){ resolver, thread->process, entry, may_wait(resolver, entry),
		                             may_wait_for(resolver, entry, MAX_PARKED_FOR_FILES_NS) };
	*key = (struct cell_key){ .task = label_of(resolver, thread, entry),
		                  .cpu = entry->key.cpu,
		                  .event = entry->key.event };
	return RESOLVED;
}
