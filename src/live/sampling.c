#include "src/live/sampling.h"

#include "events/probe/attr.h"
#include "src/base/file.h"
#include "src/evlist/edit.h"

#define FIRST_READING_NS (10 * MILLISECOND)
#define LONGEST_READING_NS (1500 * MILLISECOND)

/*
 * Returns the machine's context switches since the last call. A user who may not sample the kernel cannot count the
 * target's switches, and this is an upper bound. For any other user, returns 0.
 */
static uint64_t take_switches(struct sampling *sampling)
{
	const uint64_t before = sampling->switches;
	AUTO_FREE char *stat =
		sampling->capture->evlist.config.features->has[FEATURE_KERNEL] ? NULL : file_read("/proc/stat");
	const char *const line = stat ? strstr(stat, "\nctxt ") : NULL;

	sampling->switches = line ? strtoull(line + strlen("\nctxt "), NULL, 10) : before;
	return minus_or_zero(sampling->switches, before);
}

bool sampling_init(struct sampling *sampling, struct capture *capture, struct profile *profile,
                   struct runtime_watch *watch, struct grid grid, struct error *error)
{
	*sampling = (struct sampling){ .capture = capture,
		                       .profile = profile,
		                       .watch = watch,
		                       .read_ns = grid.origin_ns,
		                       .edited_ns = grid.origin_ns,
		                       .batch.complete_ns = grid.origin_ns };
	counters_enable(capture->attacher.counters, true);
	aux_rings_enable(&capture->tracing.rings, true);
	capture_count_syscalls(capture, grid);
	counters_zero(capture->attacher.counters);
	take_switches(sampling);
	rule_cache_init(&sampling->rules, capture->hotplug.online.count);
	sampling->readers = reader_pool_create(&capture->rings, grid, &sampling->rules, error);
	return sampling->readers;
}

void sampling_deinit(struct sampling *sampling)
{
	reader_pool_destroy(sampling->readers);
	rule_cache_deinit(&sampling->rules);
	sample_batch_deinit(&sampling->batch);
	free(sampling->failure);
}

bool sampling_gather(struct sampling *sampling)
{
	reader_pool_gather(sampling->readers, sampling->capture->attacher.counters, &sampling->batch);
	return sampling->batch.sideband.count;
}

/* Calls that could not be counted were made since the last round. */
static void take_syscalls(struct sampling *sampling, uint64_t until_ns)
{
	const struct capture *const capture = sampling->capture;
	const struct event *const event = events_find_computed(&capture->evlist.events, COMPUTED_SYSCALLS);
	syscall_count_vector counts = { 0 };

	if (!event || !capture->tracers.syscalls)
		return;

	const struct losses losses = { .lost = syscalls_bpf_take(capture->tracers.syscalls, &counts) };
	vector_for_each(count, &counts)
		sample_batch_add_syscalls(&sampling->batch, event->id, count);
	sample_batch_add_losses(&sampling->batch, (struct span){ sampling->batch.complete_ns, until_ns }, &losses);
	vector_deinit(&counts);
}

static void take_traces(struct sampling *sampling)
{
	trace_record_vector records = { 0 };

	aux_rings_take(&sampling->capture->tracing.rings, &records);
	vector_for_each(record, &records)
		sample_batch_add_trace(&sampling->batch, *record);
	vector_deinit(&records);
}

static void flush(struct sampling *sampling, uint64_t until_ns)
{
	take_traces(sampling);
	take_syscalls(sampling, until_ns);
	reader_pool_flush(sampling->readers, sampling->capture->attacher.counters, until_ns, &sampling->batch);
}

static void ingest(struct sampling *sampling)
{
	if (sampling->watch->readers)
		frame_readers_deliver(sampling->watch->readers, &sampling->batch);
	ingest_advance(&sampling->profile->ingest, &sampling->batch);
}

/* Returns the task table. It is first brought up to date if counters may be attached to the target's tasks. */
static const struct tasks *current_tasks(struct sampling *sampling)
{
	if (sampling->capture->target->filter.kind == FILTER_TASKS) {
		flush(sampling, now_ns());
		ingest(sampling);
	}
	return &sampling->profile->ingest.resolver.tasks;
}

static void count_syscalls(const struct sampling *sampling)
{
	capture_count_syscalls(sampling->capture,
	                       sampling->is_stopped ? (struct grid){ 0 } : sampling->profile->store.config.grid);
}

static bool renew_counters(struct sampling *sampling, struct evlist *evlist, struct error *error)
{
	evlist_lower_rates(evlist);
	if (!capture_prepare(sampling->capture, &evlist->events, current_tasks(sampling), error))
		return false;
	if (!reader_pool_extend(sampling->readers, error)) {
		capture_abandon(sampling->capture);
		return false;
	}
	const struct tasks *const tasks = current_tasks(sampling);
	const uint64_t from_ns = now_ns();

	capture_take_over(sampling->capture, &evlist->events, tasks);
	count_syscalls(sampling);
	sample_batch_add_switch_gap(&sampling->batch, (struct span){ from_ns, now_ns() }, false);
	return true;
}

/* If the new counters fail to open, samples stay as they are until the next change. */
void sampling_follow_runtimes(struct sampling *sampling)
{
	struct capture *const capture = sampling->capture;
	const uint32_t needs = runtime_watch_needs(sampling->watch);
	struct error ignored;

	if (needs != capture->runtime_needs &&
	    capture_preload(capture, needs, sampling->watch->runtimes.interpreters.workers)) {
		capture_serve_runtimes(capture, needs);
		if (renew_counters(sampling, &capture->evlist, &ignored))
			store_set_counters(&sampling->profile->store, capture_configure(capture));
	}
	runtime_watch_follow(sampling->watch, sampling->readers);
}

void sampling_enable(struct sampling *sampling, bool enable)
{
	const uint64_t before_ns = now_ns();

	counters_enable(sampling->capture->attacher.counters, enable);
	aux_rings_enable(&sampling->capture->tracing.rings, enable);
	if (enable == sampling->is_stopped)
		sample_batch_add_sideband(
			&sampling->batch,
			(struct sideband_record){ .kind = enable ? SIDEBAND_WAITS_BEGIN : SIDEBAND_WAITS_END,
		                                  .time_ns = enable ? now_ns() : before_ns });
	sampling->is_stopped = !enable;
	count_syscalls(sampling);
}

void sampling_scan_blocked(struct sampling *sampling)
{
	const struct capture *const capture = sampling->capture;
	id_vector pids = { 0 };

	if (!offcpu_want_scans(&sampling->profile->ingest.offcpu))
		return;

	/* /proc shows a user the stacks of their own threads, even if the user may not sample the kernel. */
	const struct event *const event = events_first_wait(&capture->evlist.events);
	const struct features with_kernel = { .has[FEATURE_KERNEL] = true };
	const uint64_t cgroup = target_cgroup_id(capture->target);
	capture_list_processes(capture, &sampling->profile->ingest.resolver.tasks, &pids);
	vector_for_each(pid, &pids)
		resolver_scan_blocked(&sampling->profile->ingest.resolver, *pid,
		                      &(struct blocked_request){ true, cgroup, attr_copied_bytes(event, &with_kernel),
		                                                 event->stacks.mode == STACKS_NONE });
	vector_deinit(&pids);
}

static void set_gap(struct sampling *sampling, bool has_gap, uint64_t time_ns)
{
	if (sampling->has_gap != has_gap)
		sample_batch_add_sideband(
			&sampling->batch,
			(struct sideband_record){ .kind = has_gap ? SIDEBAND_GAP_BEGIN : SIDEBAND_GAP_END,
		                                  .time_ns = time_ns,
		                                  .is_hotplug = true });
	sampling->has_gap = has_gap;
}

/*
 * Opens counters on CPUs that have come online. A task that ran on such a CPU before then may have mapped other code,
 * which makes a gap in the records. The first failure is not reported, because a CPU is listed as online a moment
 * before it accepts events, and a moment after it has dropped them.
 */
static void follow_cpus(struct sampling *sampling)
{
	struct capture *const capture = sampling->capture;
	const uint64_t last_poll_ns = capture->hotplug.polled_ns;
	const bool has_failed = sampling->has_gap;
	struct error error;

	if (!hotplug_poll(&capture->hotplug) && !(has_failed && now_ns() >= sampling->retry_ns))
		return;
	free(sampling->failure);
	sampling->failure = NULL;
	if (counters_miss_any(capture->attacher.counters, &capture->hotplug.online)) {
		set_gap(sampling, true, last_poll_ns);
		if (!renew_counters(sampling, &capture->evlist, &error)) {
			sampling->failure = has_failed ? estrdup(error.message) : NULL;
			sampling->retry_ns = now_ns() + (has_failed ? 2 * SECOND : 0);
			return;
		}
		store_set_counters(&sampling->profile->store, capture_configure(capture));
	}
	set_gap(sampling, false, now_ns());
}

static bool was_throttled(const struct sample_batch *batch)
{
	vector_for_each(timed, &batch->losses)
		if (timed->losses.throttled)
			return true;
	return false;
}

/* Tuning reads the counters at growing intervals, until the readings that close slices are frequent enough. */
static bool tuning_wants_reading(const struct sampling *sampling)
{
	const uint64_t age_ns = sampling->read_ns - sampling->edited_ns;

	vector_for_each(event, &sampling->capture->evlist.events)
		if (event_is_tuned(event))
			return now_ns() - sampling->read_ns >= CLAMP(age_ns / 2, FIRST_READING_NS, LONGEST_READING_NS);
	return false;
}

/* If the new counters fail to open, the old ones keep running unchanged. */
static void adapt_rates(struct sampling *sampling, bool is_throttled)
{
	struct capture *const capture = sampling->capture;
	struct error ignored;

	if ((is_throttled && evlist_lower_rates(&capture->evlist)) || sampling->has_stale_periods) {
		sampling->has_stale_periods = false;
		if (renew_counters(sampling, &capture->evlist, &ignored))
			store_set_counters(&sampling->profile->store, capture_configure(capture));
	}
}

/* The online CPUs are polled before any sample from the time since the last poll is resolved. */
bool sampling_advance(struct sampling *sampling, uint64_t until_ns)
{
	flush(sampling, until_ns);
	follow_cpus(sampling);

	const bool has_sideband = sampling->batch.sideband.count, is_throttled = was_throttled(&sampling->batch);
	ingest(sampling);
	adapt_rates(sampling, is_throttled);
	sampling_follow_runtimes(sampling);
	sampling_scan_blocked(sampling);
	if (sampling->profile->store.config.counters.lacks_wakeups) {
		offcpu_read_delays(&sampling->profile->ingest.offcpu, &sampling->batch);
		flush(sampling, now_ns());
		ingest(sampling);
	}
	/* A thread's run delay cannot be read after it has exited, and the kernel has room for only so many sums of
	 * system calls, so rounds must stay frequent. */
	return has_sideband || is_throttled || sampling->capture->tracers.syscalls ||
	       sampling->profile->store.config.counters.lacks_wakeups;
}

void sampling_read_counters(struct sampling *sampling, bool closes_slice)
{
	struct counters *const counters = sampling->capture->attacher.counters;

	if (!closes_slice && !tuning_wants_reading(sampling))
		return;
	counters_read(counters, &sampling->capture->readings);
	sampling->read_ns = now_ns();
	sampling->has_stale_periods |= counters_tune(counters);
}

void sampling_close(struct sampling *sampling, uint64_t until_ns, const cpu_load_vector *load)
{
	struct capture *const capture = sampling->capture;
	const struct closing closing = { .readings = &capture->readings,
		                         .load = load,
		                         .switches = take_switches(sampling),
		                         .is_in_step = sampling->batch.complete_ns >= sampling->read_ns };

	profile_close(sampling->profile, until_ns, &closing);
	readings_restart(&capture->readings);
}

bool sampling_edit(struct sampling *sampling, const struct edit *edit, struct error *error)
{
	const struct evlist *const evlist = &sampling->capture->evlist;
	struct evlist edited;

	follow_cpus(sampling);
	if (!evlist_edit(evlist, edit, &edited, error) ||
	    !(evlist_has_same_events(evlist, &edited) || renew_counters(sampling, &edited, error))) {
		evlist_deinit(&edited);
		return false;
	}
	capture_set_evlist(sampling->capture, &edited);
	sampling->edited_ns = sampling->read_ns;
	store_set_counters(&sampling->profile->store, capture_configure(sampling->capture));
	count_syscalls(sampling);
	profile_set_events(sampling->profile, now_ns());
	sampling_follow_runtimes(sampling);
	return true;
}
