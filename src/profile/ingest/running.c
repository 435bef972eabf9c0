#include "src/profile/ingest/running.h"

void running_deinit(struct running *running)
{
	vector_deinit(&running->tids);
}

static void set_thread(struct running *running, size_t cpu, int32_t tid)
{
	while (running->tids.count <= cpu)
		vector_push(&running->tids, 0);
	running->count = running->count + (tid != 0) - (running->tids.items[cpu] != 0);
	running->tids.items[cpu] = tid;
}

uint32_t running_apply_entry(struct running *running, struct resolver *resolver, const struct histogram_entry *entry)
{
	const struct histogram_key *const key = &entry->key;
	const id_vector *const cpus = resolver->store->config.cpus;
	const bool runs = entry->kind == ENTRY_SAMPLES || entry->kind == ENTRY_RESUMES;

	if ((!runs && entry->kind != ENTRY_BLOCKS && entry->kind != ENTRY_IS_PREEMPTED) ||
	    (cpus && !id_vector_has(cpus, key->cpu)))
		return 0;

	/* Whether a process is the user's may not be known yet, but then BPF has let only the user's through. */
	const struct thread *const thread =
		runs && key->pid > 0 ? tasks_thread(&resolver->tasks, key->pid, key->tid) : NULL;
	const bool is_target =
		thread && (thread_is_target(thread) || (resolver->store->config.filter->kind == FILTER_USER &&
	                                                resolver->store->config.counters.filtered_events));

	set_thread(running, key->cpu, is_target ? key->tid : 0);
	return is_target ? running->count : 0;
}

/* Where counters follow threads, one that exits has no record of leaving its CPU. */
void running_apply_sideband(struct running *running, const struct sideband_record *sideband)
{
	const bool ends_all = sideband->kind == SIDEBAND_WAITS_END || sideband->kind == SIDEBAND_WAITS_BEGIN;

	for (size_t cpu = 0; (ends_all || sideband->kind == SIDEBAND_EXIT) && cpu < running->tids.count; cpu++)
		if (ends_all || running->tids.items[cpu] == sideband->tid)
			set_thread(running, cpu, 0);
}
