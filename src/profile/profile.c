#include "src/profile/profile.h"

#include "src/base/clock.h"
#include "src/base/radix.h"
#include "src/profile/aggregate/cache.h"
#include "src/profile/reclaim/fold.h"
#include "src/profile/reclaim/prune.h"
#include "src/profile/reclaim/split.h"
#include "src/profile/resolve/sample.h"

/* Samples can come after their thread's EXIT record. */
#define AFTERLIFE_NS SECOND
#define SWEEP_NS (2 * SECOND)
#define VERIFY_NS (30 * SECOND)

static struct scan_request request_for(const struct profile *profile, int32_t pid)
{
	const struct task_filter *const filter = profile->config.filter;
	const struct process *const process = tasks_find_process(&profile->tasks, pid);

	return (struct scan_request){
		.pid = pid,
		.only_user = filter->kind == FILTER_USER && !(process && process->is_target) ? filter->user : ANY_USER,
		.wants_maps = !process || process->unread,
		.wants_memory = profile->tasks.memory_since_ns != NEVER && (!process || !process->knows_memory),
		.wants_children = filter->kind == FILTER_TASKS && filter->inherit && process && process->unread,
		.wants_cgroup = !profile->config.samples_have_cgroup,
	};
}

void profile_ask_for_scan(struct profile *profile, struct process *process)
{
	if (process->scanning || profile_is_recorded(profile))
		return;

	const struct scan_request request = request_for(profile, process->pid);
	process->scanning = true;
	scanner_ask(&profile->scanner, &request);
}

static void ask_for_wanted_scans(struct profile *profile)
{
	vector_for_each(pid, &profile->tasks.to_scan) {
		struct process *const process = tasks_find_process(&profile->tasks, *pid);

		if (process)
			profile_ask_for_scan(profile, process);
	}
	profile->tasks.to_scan.count = 0;
}

void profile_expect(struct profile *profile, int32_t pid)
{
	const struct scan_request request = request_for(profile, pid);

	scanner_ask_later(&profile->scanner, &request);
}

void profile_seek_sleepers(struct profile *profile, int32_t pid, const struct sleeper_request *sleepers)
{
	struct scan_request request = request_for(profile, pid);

	request.sleepers = *sleepers;
	(profile->config.filter->kind == FILTER_TASKS ? scanner_ask : scanner_ask_later)(&profile->scanner, &request);
}

void profile_init(struct profile *profile, const struct profile_config *config, struct workers *workers)
{
	*profile = (struct profile){
		.config = *config,
		.dsos = dso_cache_create(workers, &config->search),
		.cgroups = cgroups_create(config->search.recording.is_set ? NULL : workers),
		.scanner.workers = workers,
		.aggregate_cache = aggregate_cache_create(),
		.swept_ns = config->grid.origin_ns,
		.verified_ns = config->grid.origin_ns,
	};
	tasks_init(&profile->tasks, config->filter, profile->dsos, profile->cgroups);
	for (size_t i = 0; config->descendants && i < config->descendants->count; i++)
		tasks_adopt(&profile->tasks, config->descendants->items[i]);
	profile->config.descendants = NULL;
	if (profile_is_recorded(profile) || config->pid_0_is_idle)
		tasks_name_idle(&profile->tasks);
	tasks_follow_memory(&profile->tasks, events_find_sample_attr(config->events, SAMPLE_ATTR_DATA) ? 0 : NEVER);
	sample_attrs_init(&profile->details);
	task_labels_init(&profile->task_labels);
	stacks_init(&profile->stacks);
	offcpu_init(&profile->waits, config->grid.origin_ns);
	timeline_init(&profile->timeline, config->grid.step_ns, events_mask(config->events));
	ask_for_wanted_scans(profile);
}

void profile_set_events(struct profile *profile, uint64_t now)
{
	aggregate_cache_clear(profile->aggregate_cache);
	timeline_set_events(&profile->timeline, events_mask(profile->config.events));
	tasks_follow_memory(&profile->tasks, events_find_sample_attr(profile->config.events, SAMPLE_ATTR_DATA)
	                                             ? MIN(now, profile->tasks.memory_since_ns)
	                                             : NEVER);
}

void profile_deinit(struct profile *profile)
{
	aggregate_cache_destroy(profile->aggregate_cache);
	sample_attrs_deinit(&profile->details);
	entries_deinit(&profile->parked);
	offcpu_deinit(&profile->waits);
	stacks_deinit(&profile->stacks);
	timeline_deinit(&profile->timeline);
	task_labels_deinit(&profile->task_labels);
	tasks_deinit(&profile->tasks);
	scanner_deinit(&profile->scanner);
	cgroups_destroy(profile->cgroups);
	dso_cache_destroy(profile->dsos);
}

void profile_add_cell(struct profile *profile, struct slice *slice, struct cell cell)
{
	if (timeline_add(&profile->timeline, slice, &cell))
		aggregate_cache_add_late_cell(profile, slice, &cell);
}

/* False if it has to wait. */
static bool place_entry(struct profile *profile, const struct histogram_entry *entry)
{
	if (resolve_samples(profile, entry) == RESOLVE_LATER)
		return false;
	profile->parked_bytes -= raw_stack_size(entry->raw_stack);
	free(entry->raw_stack);
	return true;
}

/* Those of one process, or with NO_ID those that have waited long enough. */
static void retry_parked(struct profile *profile, int32_t pid)
{
	size_t kept = 0;

	vector_for_each(entry, &profile->parked) {
		const bool due = pid == NO_ID ? entry->last_ns + PARKING_NS <= profile->time_ns : entry->key.pid == pid;

		if (!due || !place_entry(profile, entry))
			profile->parked.items[kept++] = *entry;
	}
	profile->parked.count = kept;
}

void profile_retry(struct profile *profile)
{
	size_t kept = 0;

	vector_for_each(entry, &profile->parked)
		if (!place_entry(profile, entry))
			profile->parked.items[kept++] = *entry;
	profile->parked.count = kept;
	offcpu_retry(profile);
}

static void apply_scans(struct profile *profile, uint64_t until_ns)
{
	struct scan scan;

	while (profile->scanner.done.count && scanner_take(&profile->scanner, until_ns, &scan)) {
		tasks_apply_scan(&profile->tasks, &scan);
		offcpu_apply_scan(profile, &scan);
		retry_parked(profile, scan.request.pid);
		scan_deinit(&scan);
	}
}

static bool has_late_samples(const struct profile *profile)
{
	return profile->parked.count || profile->waits.unplaced || profile->waits.ended.count;
}

/* The changes of a batch in the order of their times, and how many of them have been applied. */
struct agenda {
	const sideband_vector *changes;
	keyed_vector order;
	size_t applied;
};

/* Applies the changes and the scans up to a time. */
static void apply_until(struct profile *profile, struct agenda *agenda, uint64_t until_ns)
{
	for (; agenda->applied < agenda->order.count && agenda->order.items[agenda->applied].key <= until_ns;
	     agenda->applied++) {
		const struct sideband_record *const sideband =
			&agenda->changes->items[agenda->order.items[agenda->applied].value];

		apply_scans(profile, sideband->time_ns);
		profile->tasks.has_late_samples = has_late_samples(profile);
		tasks_apply_sideband(&profile->tasks, sideband);
		offcpu_apply_sideband(profile, sideband);
		profile->unsampled.forks += sideband->kind == SIDEBAND_FORK;
		if (sideband->kind == SIDEBAND_GAP_BEGIN || sideband->kind == SIDEBAND_GAP_END) {
			struct slice_stats *const stats = &profile_slice(profile, sideband->time_ns)->stats;

			*(sideband->is_hotplug ? &stats->cpu_came : &stats->has_gap) = true;
		}
	}
	apply_scans(profile, until_ns);
	profile->time_ns = MAX(profile->time_ns, until_ns);
}

static void take_entry(struct profile *profile, const struct histogram_entry *entry)
{
	if (entry->kind != ENTRY_SAMPLES) {
		offcpu_apply_entry(profile, entry);
		return;
	}

	struct event_stats *const stats =
		slice_stats_at(&profile_slice(profile, entry->first_ns)->stats, entry->key.event);
	stats->samples += entry->weight.samples;
	stats->sampled += entry->weight.sum;
	profile->unsampled.samples[entry->key.event % MAX_EVENTS] += entry->weight.samples;
	profile->unsampled.sampled[entry->key.event % MAX_EVENTS] += entry->weight.sum;
	profile->parked_bytes += raw_stack_size(entry->raw_stack);
	while (!place_entry(profile, entry)) {
		if (!profile_is_recorded(profile) || !workers_wait(profile->scanner.workers)) {
			vector_push(&profile->parked, *entry);
			return;
		}
	}
}

/* Each entry is placed as of its last sample. With nothing to apply in between, their order does not matter. */
static void take_entries(struct profile *profile, struct sample_batch *batch, struct agenda *agenda)
{
	enum {
		AHEAD = 4
	};
	const entry_vector *const entries = &batch->entries;
	const bool has_order = agenda->order.count || profile->scanner.done.count || batch->is_ordered;
	keyed_vector order = { 0 };

	for (size_t i = 0; has_order && i < entries->count; i++)
		vector_push(&order, (struct keyed){ entries->items[i].last_ns, i });
	radix_sort(&order);
	for (size_t i = 0; i < entries->count; i++) {
		const struct histogram_entry *const entry = &entries->items[has_order ? order.items[i].value : i];

		if (i + AHEAD < order.count) {
			__builtin_prefetch(&entries->items[order.items[i + AHEAD].value]);
			__builtin_prefetch(&entries->items[order.items[i + AHEAD].value].kind);
		}
		if (entry->last_ns > batch->complete_ns)
			continue;
		apply_until(profile, agenda, entry->last_ns);
		batch->raw_stack_bytes -= raw_stack_size(entry->raw_stack);
		take_entry(profile, entry);
	}
	vector_deinit(&order);
}

/* A loss is taken as soon as it has begun, since the slices that it began in may be about to close. */
static void take_losses(struct profile *profile, struct sample_batch *batch)
{
	const uint64_t origin_ns = profile->config.grid.origin_ns;
	const uint64_t latest_ns = profile_is_recorded(profile) ? batch->complete_ns : NEVER;
	size_t kept = 0;

	vector_for_each(timed, &batch->losses) {
		const struct span span = { minus_or_zero(timed->span.from_ns, origin_ns),
			                   minus_or_zero(MIN(timed->span.to_ns, latest_ns), origin_ns) };

		if (timed->span.from_ns <= batch->complete_ns)
			timeline_add_losses(&profile->timeline, span, timed->losses);
		else
			batch->losses.items[kept++] = *timed;
	}
	batch->losses.count = kept;
}

void profile_advance(struct profile *profile, struct sample_batch *batch)
{
	struct agenda agenda = { .changes = &batch->sideband };

	for (size_t i = 0; i < batch->sideband.count; i++)
		vector_push(&agenda.order, (struct keyed){ batch->sideband.items[i].time_ns, i });
	radix_sort(&agenda.order);
	take_entries(profile, batch, &agenda);
	apply_until(profile, &agenda, batch->complete_ns);
	vector_deinit(&agenda.order);
	sample_batch_drop_complete(batch);
	retry_parked(profile, NO_ID);
	offcpu_retry(profile);
	ask_for_wanted_scans(profile);

	take_losses(profile, batch);
}

void profile_close(struct profile *profile, uint64_t until_ns, const struct readings *readings,
                   const cpu_load_vector *load)
{
	const uint64_t from_ns = profile->timeline.closed_ns;

	offcpu_flush(profile, profile->config.grid.origin_ns + until_ns);
	unsampled_add(profile, until_ns, readings);
	timeline_close(&profile->timeline, until_ns, readings, load);
	vector_for_each(slice, &profile->timeline.slices)
		for (uint32_t id = 0; slice->from_ns >= from_ns && id < slice->stats.events.count; id++)
			slice->stats.events.items[id].is_filtered = profile->config.filtered_events & EVENT_BIT(id);
	split_large_slices(profile, (struct span){ from_ns, until_ns });
}

bool profile_has_parked(const struct profile *profile, uint64_t before_ns)
{
	vector_for_each(entry, &profile->parked)
		if (minus_or_zero(entry->first_ns, profile->config.grid.origin_ns) < before_ns)
			return true;
	return offcpu_are_parked(&profile->waits, profile->config.grid.origin_ns + before_ns);
}

bool profile_has_names(const struct profile *profile, uint64_t asked_before_ns)
{
	return dso_cache_settled(profile->dsos, asked_before_ns) && cgroups_settled(profile->cgroups) &&
	       annotation_cache_is_idle(dso_cache_annotations(profile->dsos));
}

static void bury_tasks(struct profile *profile)
{
	if (profile->time_ns > profile->verified_ns + VERIFY_NS && !profile_is_recorded(profile)) {
		tasks_verify(&profile->tasks);
		profile->verified_ns = profile->time_ns;
	}
	tasks_bury(&profile->tasks,
	           minus_or_zero(profile->time_ns, AFTERLIFE_NS + (has_late_samples(profile) ? PARKING_NS : 0)));
}

static void sweep(struct profile *profile)
{
	tasks_mark(&profile->tasks, minus_or_zero(profile->time_ns, AFTERLIFE_NS + PARKING_NS));
	prune_symbols(profile);
	timeline_mark(&profile->timeline, &profile->details);
	offcpu_mark(&profile->waits);
	if (profile->unsampled.task)
		profile->unsampled.task->in_use = true;
	aggregate_cache_sweep(profile);
	stacks_sweep(&profile->stacks);
	sample_attrs_sweep(&profile->details);
	task_labels_sweep(&profile->task_labels);
	dso_cache_sweep(profile->dsos);
	vector_for_each(task, &profile->task_labels.all)
		cgroups_use(profile->cgroups, (*task)->labels.cgroup);
	cgroups_sweep(profile->cgroups);
	profile->swept_ns = profile->time_ns;
}

size_t profile_bytes(const struct profile *profile)
{
	return timeline_bytes(&profile->timeline) + 2 * profile->task_labels.all.count * sizeof(struct task_label) +
	       stacks_bytes(&profile->stacks) + profile->details.bytes +
	       dso_cache_count(profile->dsos) * sizeof(struct dso);
}

static void tidy_slices(struct profile *profile, const struct retention *retentions, size_t count)
{
	struct retention all[MAX_RETENTIONS + MAX_CACHED_AGGREGATES];

	for (size_t i = 0; i < count; i++)
		all[i] = retentions[i];
	timeline_tidy(&profile->timeline, all,
	              count + aggregate_cache_retentions(profile->aggregate_cache, all + count));
}

static void shrink(struct profile *profile, const struct retention *retentions, size_t count)
{
	const size_t budget = profile->config.memory_budget, goal = budget / 4 * 3;

	sweep(profile); /* stacks and task labels of slices that have just gone */
	while (profile_bytes(profile) > goal && profile->timeline.fineness > LEAST_FINENESS) {
		profile->timeline.fineness /= 2;
		tidy_slices(profile, retentions, count);
	}
	for (uint32_t level = 0; level <= FOLD_LAST_LEVEL && profile_bytes(profile) > goal; level++)
		if (fold(profile, level, profile_bytes(profile) - goal + budget / 16, retentions, count))
			sweep(profile);
}

/* A sweep reads all of history and all tasks, so the more there is, the rarer they are. */
void profile_tidy(struct profile *profile, const struct retention *retentions, size_t count)
{
	enum {
		THREADS_OF_SECOND = 500
	};

	tidy_slices(profile, retentions, count);
	bury_tasks(profile);
	if (!profile_is_recorded(profile))
		dso_cache_release_files(profile->dsos, tasks_still_run, &profile->tasks);
	split_large_slices(profile, (struct span){ profile->timeline.closed_ns, NEVER });

	const size_t bytes = profile_bytes(profile);
	if (bytes > profile->config.memory_budget)
		shrink(profile, retentions, count);
	else if (profile->time_ns >
	         profile->swept_ns +
	                 MAX(SWEEP_NS, (bytes / MIB + profile->tasks.threads.count / THREADS_OF_SECOND) * SECOND))
		sweep(profile);
}
