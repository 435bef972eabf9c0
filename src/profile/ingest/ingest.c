#include "src/profile/ingest/ingest.h"

#include "src/base/radix.h"
#include "src/profile/resolve/sample.h"
#include "src/profile/tasks/task_records.h"
#include "src/runtimes/registry.h"
#include "src/runtimes/runtimes.h"

/* Samples can arrive this long after their thread's EXIT record. */
#define AFTER_EXIT_NS SECOND
#define VERIFY_NS (30 * SECOND)

void ingest_init(struct ingest *ingest, struct store *store, struct aggregate_cache *aggregates,
                 struct workers *workers, const id_vector *descendants)
{
	*ingest = (struct ingest){ .store = store,
		                   .unsampled.resolver = &ingest->resolver,
		                   .verified_ns = store->config.grid.origin_ns };
	resolver_init(&ingest->resolver, store, aggregates, workers);
	offcpu_init(&ingest->offcpu, &ingest->resolver);
	traces_init(&ingest->traces, &ingest->resolver);
	syscalls_init(&ingest->syscalls, &ingest->resolver);
	for (size_t i = 0; descendants && i < descendants->count; i++)
		tasks_adopt(&ingest->resolver.tasks, descendants->items[i]);
	ingest_follow_events(ingest, 0);
	resolver_ask_for_wanted_scans(&ingest->resolver);
}

void ingest_deinit(struct ingest *ingest)
{
	entries_deinit(&ingest->parked);
	running_deinit(&ingest->running);
	traces_deinit(&ingest->traces);
	syscalls_deinit(&ingest->syscalls);
	offcpu_deinit(&ingest->offcpu);
	resolver_deinit(&ingest->resolver);
}

void ingest_follow_events(struct ingest *ingest, uint64_t now)
{
	struct tasks *const tasks = &ingest->resolver.tasks;
	const bool has_addresses = events_find_sample_attr(ingest->store->config.events, SAMPLE_ATTR_DATA);
	const struct event *const clock = events_first_clock(ingest->store->config.events);

	ingest->wall_clock =
		clock && events_find_computed(ingest->store->config.events, COMPUTED_WALL) ? clock->id : MAX_EVENTS;
	tasks_follow_memory(tasks, has_addresses ? MIN(now, tasks->memory_since_ns) : NEVER);
}

/* Returns false if the entry must be parked. */
static bool resolve_entry(struct ingest *ingest, const struct histogram_entry *entry)
{
	if (entry->kind == ENTRY_SAMPLES ? resolve_samples(&ingest->resolver, entry) == RESOLVE_LATER
	                                 : !syscalls_resolve(&ingest->syscalls, entry))
		return false;
	resolver_free_stack(&ingest->resolver, entry->raw_stack);
	return true;
}

/* Retries the parked entries of one process or, with NO_ID, the entries whose time is up. */
static void retry_parked(struct ingest *ingest, int32_t pid)
{
	size_t kept = 0;

	vector_for_each(entry, &ingest->parked) {
		const bool due =
			pid == NO_ID ? entry->last_ns + MAX_PARKED_NS <= ingest->store->time_ns : entry->key.pid == pid;

		if (!due || !resolve_entry(ingest, entry))
			ingest->parked.items[kept++] = *entry;
	}
	ingest->parked.count = kept;
}

static void submit_jobs(struct ingest *ingest)
{
	command_reads_submit(&ingest->resolver.commands);
	offcpu_ask_for_frames(&ingest->offcpu);
	if (ingest->store->config.runtimes)
		unwind_jobs_submit(&ingest->store->config.runtimes->unwinds);
}

void ingest_retry(struct ingest *ingest)
{
	size_t kept = 0;

	vector_for_each(entry, &ingest->parked)
		if (!resolve_entry(ingest, entry))
			ingest->parked.items[kept++] = *entry;
	ingest->parked.count = kept;
	ingest->traces.awaits_workers = false;
	offcpu_retry(&ingest->offcpu);
	syscalls_flush(&ingest->syscalls);
	submit_jobs(ingest);
}

/* Returns NULL unless interpreters are looked for in this process. The probes themselves check its user and cgroup. */
static struct interpreters *interpreters_for(const struct ingest *ingest, int32_t pid)
{
	const struct profile_config *const config = &ingest->store->config;

	return config->runtimes && config->runtimes->is_enabled &&
	                       (config->filter->kind != FILTER_TASKS ||
	                        tasks_find_process(&ingest->resolver.tasks, pid))
	               ? &config->runtimes->interpreters
	               : NULL;
}

static void find_interpreter(const struct ingest *ingest, const struct scan *scan)
{
	struct interpreters *const interpreters = interpreters_for(ingest, scan->request.pid);

	for (size_t i = 0; interpreters && i < scan->maps.count; i++) {
		if (scan->maps.items[i].is_executable && runtime_of_path(scan->maps.items[i].path)) {
			interpreters_suspect(interpreters, scan->request.pid);
			break;
		}
	}
}

static void apply_scans(struct ingest *ingest, uint64_t until_ns)
{
	struct scan scan;

	while (ingest->resolver.scanner.done.count && scanner_take(&ingest->resolver.scanner, until_ns, &scan)) {
		if (scan_is_of_command(&scan.request)) {
			command_reads_apply(&ingest->resolver.commands, &scan);
		} else {
			tasks_apply_scan(&ingest->resolver.tasks, &scan);
			find_interpreter(ingest, &scan);
			offcpu_apply_scan(&ingest->offcpu, &scan);
			retry_parked(ingest, scan.request.pid);
		}
		scan_deinit(&scan);
	}
}

static bool has_late_samples(const struct ingest *ingest)
{
	return ingest->parked.count || ingest->offcpu.unresolved || ingest->offcpu.ended.count ||
	       ingest->store->config.trace;
}

static void resolve_or_park(struct ingest *ingest, const struct histogram_entry *entry)
{
	resolver_hold_stack(&ingest->resolver, entry->raw_stack);
	while (!resolve_entry(ingest, entry)) {
		if (!ingest->store->config.is_offline || !workers_wait(ingest->resolver.scanner.workers)) {
			vector_push(&ingest->parked, *entry);
			return;
		}
	}
}

void ingest_decode_trace(struct ingest *ingest)
{
	entry_vector entries = { 0 };

	if (traces_are_ready(&ingest->traces))
		traces_decode(&ingest->traces, &entries);
	vector_for_each(entry, &entries)
		resolve_or_park(ingest, entry);
	vector_deinit(&entries);
}

/* The sideband records of a batch, their order by time, and how many of them have been applied. Likewise for its trace
 * records. */
struct sideband_queue {
	const sideband_vector *records;
	keyed_vector order;
	size_t applied;

	const trace_record_vector *traces;
	keyed_vector trace_order;
	size_t taken;
};

static void take_traces(struct ingest *ingest, struct sideband_queue *queue, uint64_t until_ns)
{
	while (queue->taken < queue->trace_order.count && queue->trace_order.items[queue->taken].key <= until_ns) {
		traces_take(&ingest->traces, &queue->traces->items[queue->trace_order.items[queue->taken++].value]);
		if (ingest->store->config.is_offline)
			ingest_decode_trace(ingest);
	}
}

/* Applies the sideband records and the scans up to a clock time. */
static void apply_until(struct ingest *ingest, struct sideband_queue *queue, uint64_t until_ns)
{
	for (; queue->applied < queue->order.count && queue->order.items[queue->applied].key <= until_ns;
	     queue->applied++) {
		const struct sideband_record *const sideband =
			&queue->records->items[queue->order.items[queue->applied].value];

		take_traces(ingest, queue, minus_or_zero(sideband->time_ns, 1));
		apply_scans(ingest, sideband->time_ns);
		traces_apply_sideband(&ingest->traces, sideband);
		tasks_apply_sideband(&ingest->resolver.tasks, sideband, has_late_samples(ingest));
		offcpu_apply_sideband(&ingest->offcpu, sideband);
		running_apply_sideband(&ingest->running, sideband);
		if (sideband->kind == SIDEBAND_WAITS_END || sideband->kind == SIDEBAND_WAITS_BEGIN)
			syscalls_forget_entered(&ingest->syscalls);
		if (interpreters_for(ingest, sideband->pid))
			interpreters_apply_sideband(interpreters_for(ingest, sideband->pid), sideband);
		unsampled_note_tasks(&ingest->unsampled, sideband->kind == SIDEBAND_FORK, 0);
		if (sideband->kind == SIDEBAND_GAP_BEGIN || sideband->kind == SIDEBAND_GAP_END) {
			struct slice_stats *const stats = &store_slice(ingest->store, sideband->time_ns)->stats;

			*(sideband->is_hotplug ? &stats->has_hotplug_gap : &stats->has_gap) = true;
		}
	}
	take_traces(ingest, queue, until_ns);
	apply_scans(ingest, until_ns);
	store_advance(ingest->store, until_ns);
}

static void take_samples(struct ingest *ingest, struct histogram_entry *entry)
{
	struct event_stats *const stats =
		slice_stats_at(&store_slice(ingest->store, entry->first_ns)->stats, entry->key.event);

	stats->samples += entry->weight.samples;
	stats->sampled += entry->weight.sum;
	unsampled_note_samples(&ingest->unsampled, entry);
	if (entry->key.event == ingest->wall_clock)
		entry->running_threads = running_apply_entry(&ingest->running, &ingest->resolver, entry);
	resolve_or_park(ingest, entry);
}

static void take_entry(struct ingest *ingest, struct histogram_entry *entry)
{
	struct histogram_entry taken[2];

	if (entry->kind == ENTRY_SAMPLES) {
		take_samples(ingest, entry);
	} else if (entry->kind >= ENTRY_SYSCALL_SAMPLE) {
		for (size_t i = 0, count = syscalls_take(&ingest->syscalls, entry, taken); i < count; i++)
			resolve_or_park(ingest, &taken[i]);
	} else {
		if (ingest->wall_clock != MAX_EVENTS)
			running_apply_entry(&ingest->running, &ingest->resolver, entry);
		offcpu_apply_entry(&ingest->offcpu, entry);
	}
}

/* Resolves each entry as of its last sample. Entries are sorted only if something must be applied between them. */
static void take_entries(struct ingest *ingest, struct sample_batch *batch, struct sideband_queue *queue)
{
	enum {
		AHEAD = 4
	};
	const entry_vector *const entries = &batch->entries;
	const bool has_order = queue->order.count || ingest->resolver.scanner.done.count || batch->is_ordered;
	keyed_vector order = { 0 };

	for (size_t i = 0; has_order && i < entries->count; i++)
		vector_push(&order, (struct keyed){ entries->items[i].last_ns, i });
	radix_sort(&order);
	for (size_t i = 0; i < entries->count; i++) {
		struct histogram_entry *const entry = &entries->items[has_order ? order.items[i].value : i];

		if (i + AHEAD < order.count) {
			__builtin_prefetch(&entries->items[order.items[i + AHEAD].value]);
			__builtin_prefetch(&entries->items[order.items[i + AHEAD].value].kind);
		}
		if (entry->last_ns > batch->complete_ns)
			continue;
		apply_until(ingest, queue, entry->last_ns);
		batch->raw_stack_bytes -= raw_stack_size(entry->raw_stack);
		take_entry(ingest, entry);
	}
	vector_deinit(&order);
}

/* A loss is added as soon as it has begun, because the slice in which it began may be about to close. */
static void take_losses(struct ingest *ingest, struct sample_batch *batch)
{
	const uint64_t origin_ns = ingest->store->config.grid.origin_ns;
	const uint64_t latest_ns = ingest->store->config.is_offline ? batch->complete_ns : NEVER;
	size_t kept = 0;

	vector_for_each(timed, &batch->losses) {
		const struct span span = { minus_or_zero(timed->span.from_ns, origin_ns),
			                   minus_or_zero(MIN(timed->span.to_ns, latest_ns), origin_ns) };

		if (timed->span.from_ns <= batch->complete_ns)
			timeline_add_losses(&ingest->store->timeline, span, timed->losses);
		else
			batch->losses.items[kept++] = *timed;
	}
	batch->losses.count = kept;
}

void ingest_advance(struct ingest *ingest, struct sample_batch *batch)
{
	struct sideband_queue queue = { .records = &batch->sideband, .traces = &batch->traces };

	for (size_t i = 0; i < batch->sideband.count; i++)
		vector_push(&queue.order, (struct keyed){ batch->sideband.items[i].time_ns, i });
	for (size_t i = 0; i < batch->traces.count; i++)
		vector_push(&queue.trace_order, (struct keyed){ batch->traces.items[i].time_ns, i });
	radix_sort(&queue.order);
	radix_sort(&queue.trace_order);
	if (batch->descriptions.count && ingest->store->config.runtimes)
		code_table_add(&ingest->store->config.runtimes->codes,
		               cursor_over(batch->descriptions.items, batch->descriptions.count));
	take_entries(ingest, batch, &queue);
	apply_until(ingest, &queue, batch->complete_ns);
	vector_deinit(&queue.order);
	vector_deinit(&queue.trace_order);
	ingest->traces.awaits_workers = false;
	sample_batch_drop_complete(batch);
	retry_parked(ingest, NO_ID);
	offcpu_retry(&ingest->offcpu);
	syscalls_flush(&ingest->syscalls);
	submit_jobs(ingest);
	resolver_ask_for_wanted_scans(&ingest->resolver);
	take_losses(ingest, batch);
}

void ingest_close(struct ingest *ingest, uint64_t until_ns, const struct closing *closing)
{
	const uint64_t from_ns = ingest->store->timeline.closed_ns;

	offcpu_flush(&ingest->offcpu, ingest->store->config.grid.origin_ns + until_ns);
	unsampled_note_tasks(&ingest->unsampled, 0, closing->switches);
	unsampled_add(&ingest->unsampled, until_ns, closing->readings, closing->is_in_step);
	timeline_close(&ingest->store->timeline, until_ns, closing->readings, closing->load);
	vector_for_each(slice, &ingest->store->timeline.slices)
		for (uint32_t id = 0; slice->from_ns >= from_ns && id < slice->stats.events.count; id++)
			slice->stats.events.items[id].is_filtered =
				ingest->store->config.counters.filtered_events & EVENT_BIT(id);
}

/* Offline, a sample is parked only after the workers have been stuck for long. */
bool ingest_has_parked(const struct ingest *ingest, uint64_t before_ns)
{
	if (ingest->store->config.is_offline)
		return false;
	if (command_reads_are_awaited(&ingest->resolver.commands, minus_or_zero(ingest->store->time_ns, MAX_PARKED_NS),
	                              ingest->store->config.grid.origin_ns + MIN(before_ns, NEVER / 2)))
		return true;
	if (ingest->traces.pieces.count &&
	    minus_or_zero(traces_oldest_ns(&ingest->traces), ingest->store->config.grid.origin_ns) < before_ns)
		return true;
	vector_for_each(entry, &ingest->parked)
		if (minus_or_zero(entry->first_ns, ingest->store->config.grid.origin_ns) < before_ns)
			return true;
	vector_for_each(calls, &ingest->syscalls.cells)
		if (minus_or_zero(calls->time_ns, ingest->store->config.grid.origin_ns) < before_ns)
			return true;
	return offcpu_has_parked(&ingest->offcpu, ingest->store->config.grid.origin_ns + before_ns);
}

/* Returns the time before which a task must have exited for no sample to need it any more. */
static uint64_t oldest_needed_ns(const struct ingest *ingest, uint64_t parked_ns)
{
	uint64_t oldest_ns = MIN(minus_or_zero(ingest->store->time_ns, parked_ns), traces_oldest_ns(&ingest->traces));

	vector_for_each(entry, &ingest->parked)
		oldest_ns = MIN(oldest_ns, entry->first_ns);
	vector_for_each(wait, &ingest->offcpu.ended)
		oldest_ns = MIN(oldest_ns, wait->start.first_ns);
	return minus_or_zero(MAX(oldest_ns, minus_or_zero(ingest->store->time_ns, MAX_PARKED_FOR_FILES_NS)),
	                     AFTER_EXIT_NS);
}

void ingest_reap_tasks(struct ingest *ingest)
{
	if (ingest->store->time_ns > ingest->verified_ns + VERIFY_NS && !ingest->store->config.is_offline) {
		tasks_verify(&ingest->resolver.tasks);
		ingest->verified_ns = ingest->store->time_ns;
	}
	tasks_reap(&ingest->resolver.tasks, oldest_needed_ns(ingest, has_late_samples(ingest) ? MAX_PARKED_NS : 0));
}

void ingest_mark_tasks(struct ingest *ingest)
{
	tasks_mark(&ingest->resolver.tasks, oldest_needed_ns(ingest, MAX_PARKED_NS));
}

void ingest_mark_pending(struct ingest *ingest)
{
	offcpu_mark(&ingest->offcpu);
	syscalls_mark(&ingest->syscalls);
	resolver_sweep(&ingest->resolver);
	unsampled_mark(&ingest->unsampled);
}
