#include "src/live/live_source.h"

#include <sys/utsname.h>

#include "src/base/thread.h"
#include "src/evlist/edit.h"
#include "src/live/capture_notices.h"
#include "src/live/sampling.h"
#include "src/live/schedule.h"
#include "src/profile/query_run.h"
#include "src/source/mailbox.h"

#define RETRY_ROUND_NS (10 * MILLISECOND)
#define NOTICEABLE_LAG_NS SECOND
#define SHORT_ROUND_NS                                                                                                 \
	(50 * MILLISECOND) /* what a runtime's unwinder reads changes all the time, and traces are large */
#define CATCH_UP_NS (2 * SECOND)
#define RECORD_TIMEOUT_NS (2 * SECOND) /* while a recorder waits for names, a kill would lose two intervals */

/* The anonymous memory beside --memory. That for each CPU is mostly the queues of its readers. */
#define BASE_BYTES (20 * MIB)
#define BASE_BYTES_PER_CPU (3 * MIB)

/*
 * A batch with this many entries and sideband records, or bytes of stacks, starts the next round early. The limits grow
 * with the number of rings, because a round wakes every reader.
 */
enum {
	LARGE_BATCH = 8192,
	LARGE_BATCH_BYTES = 1024 * 1024,
	RINGS_OF_LARGE_BATCH = 8
};

struct live {
	struct source source;
	struct live_setup *setup;
	struct schedule schedule;
	struct sampling sampling;
	struct profile profile;
	struct runtime_watch watch;
	struct exec_reads exec_reads;
	bool has_meters; /* the screen shows the load of the CPUs, and a saved profile keeps it */
	struct cpu_load_meter load;
	struct utsname system;
	uint64_t round_ns, next_round_ns, caught_up_ns, lag_ns; /* run times */
	enum run_state state;
	bool is_interrupted;
	bool needs_refresh;
	char *exit_message; /* NULL until the named targets have exited */
};

static uint64_t run_time(const struct live *live)
{
	return now_ns() - live->source.origin_ns;
}

static void set_state(struct live *live, enum run_state state)
{
	if (live->state == RUN_ENDED)
		return;
	live->state = state;
	sampling_enable(&live->sampling, state == RUN_SAMPLING);
	if (state == RUN_SAMPLING)
		schedule_restart(&live->schedule, run_time(live));
	else
		schedule_stop(&live->schedule, run_time(live));
	live->next_round_ns = 0;
}

static void control(struct source *source, uint32_t requests)
{
	struct live *const live = (struct live *)source;

	if (requests & REQUEST_TOGGLE_SAMPLING)
		set_state(live, live->state == RUN_SAMPLING ? RUN_STOPPED : RUN_SAMPLING);
	if (requests & REQUEST_RESTART_WINDOW && live->state == RUN_SAMPLING)
		set_state(live, RUN_SAMPLING);
	if (requests & REQUEST_FINISH) {
		live->is_interrupted = true;
		set_state(live, RUN_ENDED);
	}
}

/* Cuts the current slice short, so that a new event counts from now and not from the next slice. */
static bool make_edit(struct source *source, const struct edit *edit, struct error *error)
{
	struct live *const live = (struct live *)source;

	if (!sampling_edit(&live->sampling, edit, error))
		return false;
	schedule_cut(&live->schedule, run_time(live));
	live->next_round_ns = 0;
	return true;
}

static struct choices *list_choices(struct source *source)
{
	return evlist_choices(&((struct live *)source)->setup->capture.evlist);
}

/* In interactive mode the run continues while any descendant of the target lives, as when a daemon forks. */
static void check_target(struct live *live)
{
	const struct target *const target = live->setup->capture.target;
	const bool outlives = live->schedule.is_interactive && target->filter.kind == FILTER_TASKS &&
	                      (target->is_command || !live->setup->target_exit.command_pid);

	if (!live->exit_message && (live->exit_message = target_exit_check(&live->setup->target_exit))) {
		live->needs_refresh = true;
		live->next_round_ns = 0;
		if (!outlives)
			set_state(live, RUN_ENDED);
	}
}

static void close_slices(struct live *live, const struct query *query, uint64_t until_ns)
{
	struct schedule *const schedule = &live->schedule;
	cpu_load_vector load = { 0 };

	if (live->has_meters)
		cpu_load_read(&live->load, &load);
	profile_set_focus(&live->profile, &query->zoom);
	if (schedule->stopped)
		timeline_skip(&live->profile.store.timeline);
	sampling_close(&live->sampling, until_ns, &load);
	vector_deinit(&load);
	if (schedule_closed(schedule, until_ns) && (query->follows_latest || schedule->stopped))
		live->needs_refresh = true;
	if (schedule->stopped && live->exit_message && !live->is_interrupted && live->setup->capture.target->is_command)
		store_set_whole_run(&live->profile.store, live->state == RUN_ENDED ? schedule->shown_ns : 0);
}

static void tidy(struct source *source, const struct query *query)
{
	struct live *const live = (struct live *)source;
	struct retention retentions[MAX_RETENTIONS];

	profile_tidy(&live->profile, retentions, schedule_retentions(&live->schedule, query, retentions));
}

static void note_activity(struct live *live)
{
	struct schedule *const schedule = &live->schedule;

	schedule_note_activity(schedule, run_time(live));
	live->next_round_ns = MIN(live->next_round_ns, schedule_next_round(schedule, live->round_ns));
}

static void run_round(struct live *live, const struct query *query)
{
	const struct schedule *const schedule = &live->schedule;
	const uint64_t began_ns = run_time(live), until_ns = schedule_closable(schedule, began_ns);

	sampling_read_counters(&live->sampling, until_ns > live->profile.store.timeline.closed_ns);

	const uint64_t now = run_time(live), lag_before_ns = live->lag_ns;
	live->round_ns = began_ns;
	if (schedule->is_interactive)
		timeline_catch_up(&live->profile.store.timeline, now);
	if (sampling_advance(&live->sampling, live->source.origin_ns + now))
		note_activity(live);

	const uint64_t complete_ns = live->sampling.batch.complete_ns - live->source.origin_ns;
	const uint64_t closable_ns = schedule_closable(schedule, complete_ns);

	if (MIN(closable_ns, until_ns) > live->profile.store.timeline.closed_ns)
		close_slices(live, query, closable_ns);
	tidy(&live->source, query);
	live->lag_ns = minus_or_zero(now, complete_ns);
	if (live->lag_ns / NOTICEABLE_LAG_NS != lag_before_ns / NOTICEABLE_LAG_NS)
		live->needs_refresh = true;
	live->next_round_ns = live->lag_ns ? run_time(live) + RETRY_ROUND_NS : schedule_next_round(schedule, began_ns);
	if ((live->setup->capture.runtime_needs & NEED_TOPS || live->profile.store.config.trace) &&
	    live->state == RUN_SAMPLING)
		live->next_round_ns = MIN(live->next_round_ns, began_ns + SHORT_ROUND_NS);
	if (live->exit_message && !tasks_count_forked(&live->profile.ingest.resolver.tasks))
		set_state(live, RUN_ENDED);
	if (live->state == RUN_SAMPLING && now > live->caught_up_ns + CATCH_UP_NS) {
		attacher_catch_up(&live->setup->capture.attacher, &live->profile.ingest.resolver.tasks);
		store_set_counters(&live->profile.store, capture_configure(&live->setup->capture));
		live->caught_up_ns = now;
	}
}

static bool round_is_due(const struct live *live)
{
	const struct sample_batch *const batch = &live->sampling.batch;
	const size_t scale = MAX(live->setup->capture.rings.rings.count / RINGS_OF_LARGE_BATCH, 1);

	if (run_time(live) >= live->next_round_ns)
		return true;
	return !live->lag_ns &&
	       (batch->entries.count + batch->sideband.count > scale * LARGE_BATCH ||
	        batch->raw_stack_bytes > scale * LARGE_BATCH_BYTES || live->profile.ingest.offcpu.awaits_records ||
	        (live->profile.ingest.resolver.scanner.done.count &&
	         ingest_has_parked(&live->profile.ingest, run_time(live))));
}

static bool advance(struct source *source, const struct query *query, bool jobs_have_finished)
{
	struct live *const live = (struct live *)source;

	live->needs_refresh = false;
	if (jobs_have_finished) {
		if (ingest_has_parked(&live->profile.ingest, NEVER))
			note_activity(live);
		sampling_follow_runtimes(&live->sampling);
		ingest_retry(&live->profile.ingest);
	}
	check_target(live);
	if (round_is_due(live))
		run_round(live, query);
	ingest_decode_trace(&live->profile.ingest);
	return live->needs_refresh;
}

static bool find_window(const struct source *source, const struct query *query, struct span *window)
{
	const struct live *const live = (const struct live *)source;

	return schedule_window(&live->schedule, query, live->profile.store.timeline.closed_ns, window);
}

static uint64_t end_ns(const struct source *source)
{
	return ((const struct live *)source)->schedule.shown_ns;
}

/* Any running program is sampled in the kernel sooner or later, so load kernel symbols after the first frame. */
static void preload_kernel_symbols(struct live *live, const struct snapshot *snapshot)
{
	const struct event_summary *const sorting = &snapshot->events.items[snapshot->sort_index];

	if (live->schedule.is_interactive && live->profile.store.config.sees_kernel && sorting->total.samples &&
	    sorting->event.modifiers.levels != LEVEL_USER && snapshot->rows.count)
		kernel_prepare(dso_cache_kernel(live->profile.store.dsos));
}

static void describe(struct source *source, struct snapshot *snapshot)
{
	struct live *const live = (struct live *)source;
	const struct schedule *const schedule = &live->schedule;
	const bool reaches_stop =
		schedule->stopped && (schedule->is_interactive || snapshot->to_ns >= schedule->shown_ns);

	capture_describe(&live->setup->capture, snapshot);
	snapshot->has_runtimes = live->watch.runtimes.is_enabled;
	if (schedule->is_interactive)
		query_add_history(&live->profile.store, snapshot, schedule->shown_ns);
	snapshot->state = reaches_stop ? live->state : RUN_SAMPLING;
	notices_add_all(&snapshot->notices, &live->setup->notices);
	if (live->exit_message && (reaches_stop || schedule->is_interactive))
		notices_add(&snapshot->notices, NOTICE_TARGET_EXITED, "%s%s", live->exit_message,
		            live->state == RUN_ENDED ? "" : " What it started is still profiled.");
	if (live->lag_ns >= NOTICEABLE_LAG_NS)
		notices_add(&snapshot->notices, NOTICE_LAG,
		            "If the CPUs are crowded, try: sudo nice -n -10 %s (ptop is %.0f s behind)", OWN_NAME,
		            seconds_of(live->lag_ns));
	if (live->sampling.failure)
		notices_add(&snapshot->notices, NOTICE_CPUS_CHANGED,
		            "A CPU came online and is not sampled, so user code is [unknown]: %s",
		            live->sampling.failure);
	snapshot->began_ns = live->source.began_ns;
	uname(&live->system);
	if (snapshot->archive)
		snapshot_finish_archive(snapshot, live->system.nodename, schedule->interval_ns);
	else
		preload_kernel_symbols(live, snapshot);
}

static void wait_and_gather(struct source *source, uint64_t deadline_ns)
{
	struct live *const live = (struct live *)source;
	enum {
		REQUESTS,
		SAMPLES,
		EXECS,
		WATCHED,
		MAX_WATCHED = 62 /* any further targets are checked in each round */
	};
	const struct target_exit *const target_exit = &live->setup->target_exit;
	const size_t watched = MIN(target_exit->fds.count, (size_t)MAX_WATCHED);
	struct pollfd fds[WATCHED + MAX_WATCHED] = {
		[REQUESTS] = { .fd = source->config.wakeup_fd, .events = POLLIN },
		[SAMPLES] = { .fd = reader_pool_fd(live->sampling.readers), .events = POLLIN },
		[EXECS] = { .fd = runtime_watch_fd(&live->watch, &deadline_ns), .events = POLLIN },
	};

	if (traces_are_ready(&live->profile.ingest.traces))
		deadline_ns = now_ns();
	for (size_t i = 0; i < watched; i++)
		fds[WATCHED + i] = target_exit->fds.items[i];
	poll_until(fds, WATCHED + watched, MIN(live->source.origin_ns + live->next_round_ns, deadline_ns));
	if (fds[SAMPLES].revents && sampling_gather(&live->sampling))
		note_activity(live);
	if (fds[EXECS].revents &&
	    runtime_watch_take_execs(&live->watch, live->profile.ingest.resolver.tasks.lasting_exits))
		live->next_round_ns = 0;
	if (live->exec_reads.records.count)
		exec_reads_submit(&live->exec_reads, &live->profile.ingest.resolver.commands,
		                  live->profile.store.time_ns);
}

static bool may_show_processes(const struct live *live, const struct query *first)
{
	return live->schedule.is_interactive || live->source.config.options->format->wants_archive ||
	       query_needed_keys(first) & BIT(KEY_PROCESS);
}

static void start_profile(struct live *live, const struct query *first, struct grid grid, struct dso_cache *dsos)
{
	const struct options *const options = live->source.config.options;
	struct capture *const capture = &live->setup->capture;
	const struct target *const target = capture->target;
	const struct features *const features = capture->evlist.config.features;
	const struct profile_config config = {
		.filter = &target->filter,
		.events = &capture->evlist.events,
		.metrics = &capture->evlist.metrics,
		.cpus = target->has_own_cpus ? &target->cpus : NULL,
		.runtimes = &live->watch.runtimes,
		.reader_rules = &live->sampling.rules,
		.trace = capture->tracing.config.format ? &capture->tracing.config : NULL,
		.name_resource = tracers_name_resource,
		.resource_names = &capture->tracers,
		.host = live->system.nodename,
		.cgroup = target_cgroup_id(target),
		.grid = grid,
		.memory_budget = options_memory_budget(options),
		.resident_limit = IS_SANITIZED ? 0
		                               : options_memory_budget(options) + BASE_BYTES +
		                                         capture->hotplug.online.count * BASE_BYTES_PER_CPU,
		.unasked_keys = live->schedule.is_interactive
		                        ? 0
		                        : ~(query_needed_keys(first) | (first->annotate.is_wanted ? KEYS_CODE : 0)),
		.reads_processes = may_show_processes(live, first),
		.samples_have_cgroup = features->has[FEATURE_CGROUP],
		.sees_kernel = features->has[FEATURE_KERNEL],
		.pid_0_is_idle = !own_pid_namespace(),
		.leaves_out_idle = capture->evlist.config.samples_idle,
		.counters = capture_configure(capture),
	};
	id_vector running = { 0 };

	profile_init(&live->profile, &config, dsos, live->source.workers, &capture->attacher.descendants);
	if (target->filter.kind != FILTER_TASKS)
		capture_list_processes(capture, &live->profile.ingest.resolver.tasks, &running);
	if (features->has[FEATURE_KERNEL] && ((target->reach == REACH_CPUS && target->filter.kind == FILTER_NONE) ||
	                                      events_have_wait(&capture->evlist.events)))
		kernel_prepare(dso_cache_kernel(live->profile.store.dsos));
	vector_for_each(pid, &running)
		resolver_prescan(&live->profile.ingest.resolver, *pid);
	vector_deinit(&running);
	sampling_scan_blocked(&live->sampling);
}

/* A recorder's intervals end at round times of day, so its run time starts at the last of those. */
static void align_origin(struct source *source)
{
	source->first_ns = MIN(source->began_ns % source->interval_ns, source->origin_ns - 1);
	source->origin_ns -= source->first_ns;
	source->began_ns -= source->first_ns;
}

static bool start(struct source *source, const struct query *first, struct error *error)
{
	struct live *const live = (struct live *)source;

	if (!(source->workers = workers_create(source->config.wakeup_fd, error)))
		return false;

	struct capture *const capture = &live->setup->capture;
	struct dso_cache *const dsos =
		dso_cache_create(source->workers, &source->config.options->search,
	                         &(struct code_origin){ .is_own_command = capture->target->is_command }, NULL);

	runtime_watch_init(&live->watch, capture, source->workers, dso_cache_pool(dsos),
	                   may_show_processes(live, first) ? &live->exec_reads : NULL);
	live->has_meters = live->schedule.is_interactive || source->config.options->format->wants_archive;
	if (live->has_meters)
		cpu_load_meter_init(&live->load);
	uname(&live->system);
	live->source.origin_ns = now_ns();
	live->source.began_ns = clock_read_ns(CLOCK_REALTIME);
	if (source->config.options->record.folder)
		align_origin(source);
	schedule_note_activity(&live->schedule, source->first_ns);
	live->next_round_ns = source->first_ns + schedule_next_round(&live->schedule, 0);

	const struct grid grid = { live->source.origin_ns, live->schedule.step_ns };
	const bool is_sampling = sampling_init(&live->sampling, capture, &live->profile, &live->watch, grid, error);

	if (is_sampling)
		runtime_watch_follow(&live->watch, live->sampling.readers);
	start_profile(live, first, grid, dsos);
	timeline_begin_at(&live->profile.store.timeline, source->first_ns);
	if (is_sampling && source->config.options->record.folder)
		annotation_cache_ration(dso_cache_annotations(live->profile.store.dsos));
	source->profile = &live->profile;
	return is_sampling;
}

static void destroy(struct source *source)
{
	struct live *const live = (struct live *)source;

	if (source->profile) {
		workers_destroy(source->workers);
		runtime_watch_deinit(&live->watch);
		sampling_deinit(&live->sampling);
		profile_deinit(&live->profile);
		exec_reads_deinit(&live->exec_reads);
		if (live->has_meters)
			cpu_load_meter_deinit(&live->load);
	}
	live_setup_deinit(live->setup);
	free(live->setup);
	free(live->exit_message);
	free(live);
}

struct source *live_source_create(const struct source_config *config, struct live_setup *setup)
{
	const struct options *const options = config->options;
	struct live *const live = ecalloc(1, sizeof(*live));

	schedule_init(&live->schedule, options->interval_ns, options->query.window_ns, config->is_interactive,
	              options->format->wants_archive && !options->record.folder);
	live->source = (struct source){ .ops = &live_source_ops,
		                        .config = *config,
		                        .query = options->query,
		                        .interval_ns = live->schedule.interval_ns,
		                        .batch_timeout_ns = options->record.folder
		                                                    ? CLAMP(options->interval_ns / 2, RECORD_TIMEOUT_NS,
		                                                            8 * RECORD_TIMEOUT_NS)
		                                                    : 0,
		                        .has_stacks = options->stacks.mode != STACKS_NONE };
	live->setup = setup;
	return &live->source;
}

static struct source *open_live(const struct source_config *config, struct error *error)
{
	struct live_setup *const setup = emalloc(sizeof(*setup));
	struct source *const source = live_source_create(config, setup);

	if (live_setup_init(setup, config->options, &source->query, error))
		return source;
	destroy(source);
	return NULL;
}

static bool attach(struct source *source, int32_t command_pid, struct error *error)
{
	return live_setup_attach(((struct live *)source)->setup, source->config.options, command_pid, error);
}

static bool accepts(const struct options *options)
{
	return !options->inputs.count;
}

const struct source_ops live_source_ops = {
	.interrupted_timeout_ns = SECOND,
	.save_timeout_ns = 15 * SECOND,
	.accepts = accepts,
	.open = open_live,
	.attach = attach,
	.start = start,
	.destroy = destroy,
	.control = control,
	.edit = make_edit,
	.list_choices = list_choices,
	.advance = advance,
	.window = find_window,
	.end_ns = end_ns,
	.describe = describe,
	.discard = tidy,
	.wait = wait_and_gather,
};
