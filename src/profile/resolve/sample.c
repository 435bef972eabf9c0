#include "src/profile/resolve/sample.h"

#include <math.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/profile/resolve/callchain.h"
#include "src/profile/resolve/idle.h"
#include "src/profile/resolve/mem_branch.h"

/* No record tells when a process changes its user or, on old kernels, its cgroup. */
#define RECHECK_NS SECOND

/* Of copied stacks that wait for a worker. Beyond it, stacks end where they would have had to wait. */
#define MAX_PARKED_BYTES (16 * MIB)

/* A mapping newer than the first sample was made meanwhile on another CPU. */
struct mapping *resolve_mapping(const struct profile *profile, struct process *process,
                                const struct histogram_entry *entry, uint64_t address)
{
	const bool is_earlier = process->program_ns > entry->last_ns;
	struct mapping *const mapping =
		address_space_find(is_earlier ? &process->earlier.mappings : &process->mappings, address);

	if (!mapping || mapping->since_ns > entry->first_ns || profile->tasks.open_gaps)
		return NULL;
	return is_earlier && (process->earlier.program_ns > entry->last_ns || mapping->dso->kind == DSO_JIT) ? NULL
	                                                                                                     : mapping;
}

struct dso_offset resolve_address(struct profile *profile, struct process *process, const struct histogram_entry *entry)
{
	const struct histogram_key *const key = &entry->key;
	struct mapping *mapping;

	switch (key->mode) {
	case MODE_KERNEL:
		return dso_cache_locate_kernel(profile->dsos, key->ip, entry->first_ns, entry->last_ns);
	case MODE_USER:
		mapping = resolve_mapping(profile, process, entry, key->ip);
		if (!mapping)
			break;
		return dso_cache_locate_user(profile->dsos, mapping, key->ip, key->pid, key->tid);
	case MODE_GUEST_USER:
		return dso_cache_pseudo(profile->dsos, PSEUDO_GUEST_USER);
	case MODE_GUEST_KERNEL:
		return dso_cache_pseudo(profile->dsos, PSEUDO_GUEST_KERNEL);
	case MODE_HYPERVISOR:
		return dso_cache_pseudo(profile->dsos, PSEUDO_HYPERVISOR);
	default:
		break;
	}
	return dso_cache_pseudo(profile->dsos, PSEUDO_UNKNOWN);
}

/* Switch records name no cgroup. */
static uint64_t cgroup_of(const struct profile *profile, const struct thread *thread,
                          const struct histogram_entry *entry)
{
	if (profile->config.samples_have_cgroup && entry->key.cgroup)
		return entry->key.cgroup;
	return profile->config.samples_have_cgroup && thread->task && thread->task->labels.cgroup
	               ? thread->task->labels.cgroup
	               : thread->process->cgroup;
}

static struct task_label *task_of(struct profile *profile, struct thread *thread, const struct histogram_entry *entry)
{
	const struct process *const process = thread->process;
	struct task_names labels = {
		.process = process->serial,
		.thread = thread->serial,
		.cgroup = cgroup_of(profile, thread, entry),
		.pid = process->pid,
		.tid = thread->tid,
	};

	if (process->program_ns > entry->last_ns) { /* it waited for a worker, and the process has moved on */
		const bool is_known = *process->earlier.comm && process->earlier.program_ns <= entry->last_ns;

		text_copy(labels.comm, COMM_SIZE, is_known ? process->earlier.comm : "[unknown]");
		memcpy(labels.process_comm, labels.comm, COMM_SIZE);
	} else {
		memcpy(labels.comm, thread->comm, COMM_SIZE);
		memcpy(labels.process_comm, process->comm, COMM_SIZE);
	}
	if (!thread->task || memcmp(&thread->task->labels, &labels, sizeof(labels)) != 0) {
		thread->task = task_labels_add(&profile->task_labels, &labels);
		cgroups_use(profile->cgroups, labels.cgroup);
	}
	return thread->task;
}

static bool is_due_for_recheck(const struct process *process, uint64_t time_ns)
{
	return process->scanned_ns <= process->program_ns || process->scanned_ns + RECHECK_NS < time_ns;
}

/* Whether /proc could tell something that the sample needs. */
static bool needs_scan(const struct profile *profile, const struct thread *thread, const struct histogram_entry *entry)
{
	const struct process *const process = thread->process;

	if (process->pid <= 0 || profile_is_recorded(profile) || process->scanned_ns > entry->last_ns ||
	    profile->tasks.open_gaps)
		return false;
	if (!thread_is_target(thread))
		return profile->config.filter->kind == FILTER_USER && !thread->exited &&
		       is_due_for_recheck(process, entry->last_ns);
	if (!thread->named ||
	    (process->unread && (entry->key.mode == MODE_USER || entry->raw_stack || entry->detail.kind)) ||
	    (entry->detail.kind == SAMPLE_ATTR_DATA && !process->knows_memory))
		return true;
	return !profile->config.samples_have_cgroup && !thread->exited && process->scanned_ns <= process->program_ns;
}

bool resolve_prepare_jit(struct profile *profile, struct process *process, const struct histogram_entry *entry)
{
	const struct mapping_owner owner = { .pid = entry->key.pid,
		                             .tid = entry->key.tid > 0 ? entry->key.tid : entry->key.pid };

	if (!process->jit)
		process->jit = dso_cache_add_jit(profile->dsos, &owner, process->comm, process->program_ns);
	process->jit->jit->owner = owner;
	dso_cache_poll_jit(profile->dsos, process->jit, &process->mappings, entry->last_ns + 1);
	return jit_is_current(process->jit->jit, entry->last_ns);
}

/* Without a current look, a name that is known may have been overwritten, so the samples get none. */
static void add_generated(struct profile *profile, struct cell whole, const struct histogram_entry *entry,
                          bool is_current)
{
	struct jit_part parts[MAX_JIT_PARTS] = { { 0, 1 } };
	const size_t count =
		is_current ? jit_locate(whole.key.dso, entry->key.ip, entry->first_ns, entry->last_ns, parts) : 1;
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
			profile_add_cell(profile, profile_slice(profile, entry->first_ns), whole);
	}
}

static bool may_wait(const struct profile *profile, const struct histogram_entry *entry)
{
	return profile_is_recorded(profile) || (entry->last_ns + PARKING_NS > profile->time_ns &&
	                                        (!entry->raw_stack || profile->parked_bytes < MAX_PARKED_BYTES));
}

/* In a pid namespace, pid 0 is the idle task or any task outside. Without names, the idle task counts as idle. */
static enum resolve_result check_idle(struct profile *profile, const struct histogram_entry *entry)
{
	const enum resolve_result unless_known = profile->config.pid_0_is_idle ? RESOLVE_NOT_TARGET : RESOLVED;

	if (!profile->config.leaves_out_idle || entry->key.mode != MODE_KERNEL)
		return unless_known;

	const struct dso_offset location =
		dso_cache_locate_kernel(profile->dsos, entry->key.ip, entry->first_ns, entry->last_ns);
	const struct dso *const dso = dso_canonical(location.dso);
	const struct sym_location sym = dso_resolve(dso, location.offset);
	if (dso->state != DSO_SETTLED)
		return may_wait(profile, entry) ? RESOLVE_LATER : RESOLVE_NOT_TARGET;
	if (!sym_is_named(&sym))
		return unless_known;
	return function_is_idle(symtab_name(&dso->table, sym.symbol)) ? RESOLVE_NOT_TARGET : RESOLVED;
}

static enum resolve_result find_thread(struct profile *profile, const struct histogram_entry *entry,
                                       struct thread **found)
{
	const enum resolve_result placing = entry->key.pid ? RESOLVED : check_idle(profile, entry);

	if (placing != RESOLVED)
		return placing;

	struct thread *const thread = *found = tasks_thread(&profile->tasks, entry->key.pid, entry->key.tid);
	if (!thread)
		return RESOLVE_NOT_TARGET;
	/* BPF knows the user as of the sample, where /proc would be too late for a short process. */
	if (profile->config.filter->kind == FILTER_USER &&
	    profile->config.filtered_events & EVENT_BIT(entry->key.event))
		thread->process->is_target = true;
	thread->seen_ns = MAX(thread->seen_ns, entry->last_ns);
	if (may_wait(profile, entry) && needs_scan(profile, thread, entry)) {
		profile_ask_for_scan(profile, thread->process);
		return RESOLVE_LATER;
	}
	if (!thread_is_target(thread))
		return RESOLVE_NOT_TARGET;

	/* Samples do not wait for this look: their mappings might change meanwhile, which is likelier. */
	if (!profile->config.samples_have_cgroup && thread->process->pid > 0 && !thread->exited &&
	    is_due_for_recheck(thread->process, entry->last_ns))
		profile_ask_for_scan(profile, thread->process);
	if (thread->process->jit)
		dso_cache_apply_remaps(profile->dsos, thread->process->jit, &thread->process->mappings);
	return RESOLVED;
}

enum resolve_result resolve_samples(struct profile *profile, const struct histogram_entry *entry)
{
	struct thread *thread;
	const enum resolve_result placing = find_thread(profile, entry, &thread);

	if (placing != RESOLVED)
		return placing;

	/* A thread that started while we attached can have inherited counters beside its own, which are the later. */
	if (!origin_is_superseded(entry->key.origin, thread->origin))
		thread->origin = entry->key.origin;
	if (entry->key.origin != thread->origin && thread->tid > 0)
		return RESOLVE_NOT_TARGET;

	const struct resolve_context tracing = { profile, thread->process, entry, may_wait(profile, entry) };
	const struct dso_offset location = resolve_address(profile, thread->process, entry);
	const bool is_generated = location.dso->kind == DSO_JIT;
	const bool is_known = is_generated ? resolve_prepare_jit(profile, thread->process, entry)
	                                   : !dso_cache_kind_is_open(location.dso);
	struct cell cell = {
		.key = { .dso = is_generated ? thread->process->jit : location.dso,
		         .offset = location.offset,
		         .cpu = entry->key.cpu,
		         .event = entry->key.event },
		.weight = entry->weight,
	};

	if ((!is_known && tracing.may_wait) || !resolve_mem_branch(&tracing, location, &cell.key.detail) ||
	    !callchain_resolve(&tracing, &cell.key.stack))
		return RESOLVE_LATER;
	cell.key.task = task_of(profile, thread, entry);
	if (is_generated)
		add_generated(profile, cell, entry, is_known);
	else
		profile_add_cell(profile, profile_slice(profile, entry->first_ns), cell);
	return RESOLVED;
}

enum resolve_result resolve_wait(struct profile *profile, const struct histogram_entry *entry, enum wait_kind kind,
                                 struct cell_key *key, struct stack **kernel_frames)
{
	struct thread *thread;
	const enum resolve_result placing = find_thread(profile, entry, &thread);

	if (placing != RESOLVED)
		return placing;
	*key = (struct cell_key){ .cpu = entry->key.cpu, .event = entry->key.event, .wait = kind & WAIT_BITS };
	if (!callchain_resolve_wait(
		    &(struct resolve_context){ profile, thread->process, entry, may_wait(profile, entry) }, key,
		    kernel_frames))
		return RESOLVE_LATER;
	key->task = task_of(profile, thread, entry);
	return RESOLVED;
}
