#include "src/live/collector.h"

#include <sys/utsname.h>

#include "src/base/thread.h"
#include "src/live/sampling.h"
#include "src/profile/archive/archive.h"

/* How long an answer waits for names. The screen is redrawn when late ones come; a printed snapshot is final. */
#define SCREEN_PATIENCE_NS (50 * MILLISECOND)
#define BATCH_PATIENCE_NS (15 * SECOND)
#define INTERRUPTED_PATIENCE_NS SECOND
#define SAVE_PATIENCE_NS (15 * SECOND)

#define RETRY_ROUND_NS (10 * MILLISECOND)
#define NOTICEABLE_LAG_NS SECOND
#define CATCH_UP_NS (2 * SECOND)

/* This many entries and changes, or bytes of stacks, bring the next round forward. A round wakes every reader. */
enum {
	LARGE_BATCH = 8192,
	LARGE_BATCH_BYTES = 1024 * 1024,
	RINGS_OF_LARGE_BATCH = 8
};

/* The query that is owed an answer. */
struct pending_query {
	bool owed;
	bool at_once;           /* on the screen: the user is waiting */
	bool only_with_names;   /* it has been answered without some */
	uint64_t ready_ns;      /* since when its window has been closed; 0 until then */
	uint64_t names_from_ns; /* its names had all been asked for by this time of the clock; 0 until then */
};

struct collector {
	struct collector_config config;
	pthread_t thread;
	bool started;
	struct workers *workers;
	struct sampling sampling;
	struct profile profile;
	struct cpu_load_meter load; /* on the screen */
	struct query query;
	struct pending_query pending_query;
	uint64_t save_to_ns,
		save_by_ns; /* of a save that is owed: how far it goes, and when it waits no longer; else 0 */
	uint64_t began_ns;  /* on the calendar's clock */
	uint64_t origin_ns, round_ns, next_round_ns, caught_up_ns, lag_ns;
	enum run_state state;
	bool interrupted;
	char *end_words; /* once the named targets have ended */
};

static uint64_t run_time(const struct collector *collector)
{
	return now_ns() - collector->origin_ns;
}

static void owe_refresh(struct collector *collector)
{
	if (collector->config.schedule.is_interactive &&
	    (!collector->pending_query.owed || collector->pending_query.only_with_names))
		collector->pending_query = (struct pending_query){ .owed = true };
}

static void set_state(struct collector *collector, enum run_state state)
{
	if (collector->state == RUN_ENDED)
		return;
	collector->state = state;
	sampling_enable(&collector->sampling, state == RUN_SAMPLING);
	if (state == RUN_SAMPLING)
		schedule_restart(&collector->config.schedule, run_time(collector));
	else
		schedule_stop(&collector->config.schedule, run_time(collector));
	collector->next_round_ns = 0;
}

/* A slice is cut short, so that a new event counts from now and not from the next one. */
static void take_edits(struct collector *collector)
{
	struct edit edit;
	struct error error;

	while (mailbox_take_edit(collector->config.mailbox, &edit)) {
		if (!sampling_edit(&collector->sampling, &edit, &error)) {
			mailbox_refuse(collector->config.mailbox, error.message);
			continue;
		}
		schedule_cut(&collector->config.schedule, run_time(collector));
		collector->next_round_ns = 0;
	}
}

/* False to quit. */
static bool take_requests(struct collector *collector)
{
	const uint32_t requests = mailbox_take_requests(collector->config.mailbox, &collector->query);

	if (requests & REQUEST_QUIT)
		return false;
	if (requests & REQUEST_EDITS)
		take_edits(collector);
	if (requests & REQUEST_CHOICES)
		mailbox_offer(collector->config.mailbox, evlist_choices(&collector->config.capture->evlist));
	if (requests & REQUEST_SAVE) {
		collector->save_to_ns = collector->config.schedule.shown_ns;
		collector->save_by_ns = run_time(collector) + SAVE_PATIENCE_NS;
	}
	if (requests & REQUEST_QUERY)
		collector->pending_query = (struct pending_query){ .owed = true, .at_once = true };
	if (requests & REQUEST_TOGGLE_SAMPLING)
		set_state(collector, collector->state == RUN_SAMPLING ? RUN_STOPPED : RUN_SAMPLING);
	if (requests & REQUEST_RESTART_WINDOW && collector->state == RUN_SAMPLING)
		set_state(collector, RUN_SAMPLING);
	if (requests & REQUEST_FINISH) {
		collector->interrupted = true;
		set_state(collector, RUN_ENDED);
	}
	return true;
}

/* The screen goes on while anything that the target started does, as when a daemon forks. */
static void check_target(struct collector *collector)
{
	const struct target *const target = collector->config.capture->target;
	const bool outlives = collector->config.schedule.is_interactive && target->filter.kind == FILTER_TASKS &&
	                      (target->is_command || !collector->config.target_exit->command_pid);

	if (!collector->end_words && (collector->end_words = target_exit_check(collector->config.target_exit))) {
		owe_refresh(collector);
		collector->next_round_ns = 0;
		if (!outlives)
			set_state(collector, RUN_ENDED);
	}
}

static void close_slices(struct collector *collector, uint64_t until_ns)
{
	struct schedule *const schedule = &collector->config.schedule;
	cpu_load_vector load = { 0 };

	if (schedule->is_interactive)
		cpu_load_read(&collector->load, &load);
	collector->profile.focus_keys = collector->query.zoom.keys;
	collector->profile.focus = collector->query.zoom.id;
	if (schedule->stopped)
		timeline_skip(&collector->profile.timeline);
	sampling_close(&collector->sampling, until_ns, &load);
	vector_deinit(&load);
	if (schedule_closed(schedule, until_ns) && (collector->query.follows_latest || schedule->stopped))
		owe_refresh(collector);
	if (schedule->stopped && collector->end_words && !collector->interrupted &&
	    collector->config.capture->target->is_command)
		collector->profile.whole_run_ns = collector->state == RUN_ENDED ? schedule->shown_ns : 0;
}

static void tidy(struct collector *collector)
{
	struct retention retentions[MAX_RETENTIONS];

	profile_tidy(&collector->profile, retentions,
	             schedule_retentions(&collector->config.schedule, &collector->query, retentions));
}

static void stir(struct collector *collector)
{
	struct schedule *const schedule = &collector->config.schedule;

	schedule->activity_ns = run_time(collector);
	collector->next_round_ns = MIN(collector->next_round_ns, schedule_next_round(schedule, collector->round_ns));
}

static void run_round(struct collector *collector)
{
	const struct schedule *const schedule = &collector->config.schedule;
	const uint64_t began_ns = run_time(collector), until_ns = schedule_closable(schedule, began_ns);

	sampling_read_counters(&collector->sampling, until_ns > collector->profile.timeline.closed_ns);

	const uint64_t now = run_time(collector), lag_before_ns = collector->lag_ns;
	collector->round_ns = began_ns;
	if (schedule->is_interactive)
		timeline_catch_up(&collector->profile.timeline, now);
	if (sampling_advance(&collector->sampling, collector->origin_ns + now))
		stir(collector);

	const uint64_t complete_ns = collector->sampling.batch.complete_ns - collector->origin_ns;
	const uint64_t closable_ns = schedule_closable(schedule, complete_ns);

	if (MIN(closable_ns, until_ns) > collector->profile.timeline.closed_ns)
		close_slices(collector, closable_ns);
	tidy(collector);
	collector->lag_ns = minus_or_zero(now, complete_ns);
	if (collector->lag_ns / NOTICEABLE_LAG_NS != lag_before_ns / NOTICEABLE_LAG_NS)
		owe_refresh(collector);
	collector->next_round_ns =
		collector->lag_ns ? run_time(collector) + RETRY_ROUND_NS : schedule_next_round(schedule, began_ns);
	if (collector->end_words && !tasks_count_forked(&collector->profile.tasks))
		set_state(collector, RUN_ENDED);
	if (collector->state == RUN_SAMPLING && now > collector->caught_up_ns + CATCH_UP_NS) {
		attacher_catch_up(&collector->config.capture->attacher, &collector->profile.tasks);
		capture_configure(collector->config.capture, &collector->profile.config);
		collector->caught_up_ns = now;
	}
}

static void describe_run(const struct collector *collector, struct snapshot *snapshot)
{
	const struct schedule *const schedule = &collector->config.schedule;
	const bool reaches_stop =
		schedule->stopped && (schedule->is_interactive || snapshot->to_ns >= schedule->shown_ns);
	struct utsname system = { 0 };

	capture_describe(collector->config.capture, snapshot);
	if (schedule->is_interactive)
		query_add_history(&collector->profile, snapshot, schedule->shown_ns);
	snapshot->state = reaches_stop ? collector->state : RUN_SAMPLING;
	notices_add_all(&snapshot->notices, collector->config.notices);
	if (collector->end_words && (reaches_stop || schedule->is_interactive))
		notices_add(&snapshot->notices, NOTICE_TARGET_EXITED, "%s%s", collector->end_words,
		            collector->state == RUN_ENDED ? "" : " What it started is still profiled.");
	if (collector->lag_ns >= NOTICEABLE_LAG_NS)
		notices_add(&snapshot->notices, NOTICE_LAG,
		            "ptop is %.0f s behind. If the CPUs are crowded, try: sudo nice -n -10 %s",
		            seconds_of(collector->lag_ns), OWN_NAME);
	if (collector->sampling.failure)
		notices_add(&snapshot->notices, NOTICE_CPUS_CHANGED,
		            "A CPU came online and is not sampled, so user code is [unknown]: %s",
		            collector->sampling.failure);
	snapshot->began_ns = collector->began_ns;
	uname(&system);
	if (snapshot->archive)
		archive_add_facts(snapshot->archive, snapshot, system.nodename, schedule->interval_ns);
}

static uint64_t pending_deadline(const struct collector *collector)
{
	const struct pending_query *const pending_query = &collector->pending_query;

	if (!pending_query->owed || !pending_query->ready_ns || pending_query->only_with_names)
		return NEVER;
	if (collector->config.schedule.is_interactive)
		return pending_query->ready_ns + (pending_query->at_once ? 0 : SCREEN_PATIENCE_NS);
	return pending_query->ready_ns + (collector->interrupted ? INTERRUPTED_PATIENCE_NS : BATCH_PATIENCE_NS);
}

/* Whatever runs is sampled in the kernel sooner or later. Its names are read behind the first frame, to be there then.
 */
static void expect_kernel(struct collector *collector, const struct snapshot *snapshot)
{
	const struct event_summary *const sorting = &snapshot->events.items[snapshot->sorting];

	if (collector->config.schedule.is_interactive && collector->profile.config.sees_kernel &&
	    sorting->total.samples && sorting->event.modifiers.levels != LEVEL_USER && snapshot->rows.count)
		dso_cache_prepare_kernel(collector->profile.dsos);
}

/* A file on a server that does not answer holds up no snapshot for long. */
static bool offcpu_in_vain(const struct collector *collector)
{
	return collector->pending_query.names_from_ns && workers_are_stuck(collector->workers);
}

static void answer(struct collector *collector)
{
	struct pending_query *const pending_query = &collector->pending_query;
	struct span window;

	if (!pending_query->owed || !schedule_window(&collector->config.schedule, &collector->query,
	                                             collector->profile.timeline.closed_ns, &window))
		return;
	if (!pending_query->ready_ns)
		pending_query->ready_ns = run_time(collector);
	if (!pending_query->names_from_ns && !profile_has_parked(&collector->profile, window.to_ns))
		pending_query->names_from_ns = now_ns() + 1;

	bool has_names =
		pending_query->names_from_ns && profile_has_names(&collector->profile, pending_query->names_from_ns);
	if (!has_names && run_time(collector) < pending_deadline(collector) && !offcpu_in_vain(collector))
		return;

	struct snapshot *const snapshot =
		query_run(&collector->profile, &collector->query, window.from_ns, window.to_ns);

	/* Only the query itself can tell which lines, code and debug files it lacks. */
	has_names &= !annotation_cache_submit(dso_cache_annotations(collector->profile.dsos));
	if (!has_names && !pending_query->only_with_names && run_time(collector) < pending_deadline(collector) &&
	    !offcpu_in_vain(collector)) {
		snapshot_destroy(snapshot);
		return;
	}
	describe_run(collector, snapshot);
	expect_kernel(collector, snapshot);
	mailbox_publish(collector->config.mailbox, snapshot);
	pending_query->owed = pending_query->only_with_names = !has_names && collector->config.schedule.is_interactive;

	/* A printed stretch is discarded at once, so that a late sample counts in the next one rather than in none. */
	if (!collector->config.schedule.is_interactive) {
		collector->query.from_ns = collector->query.to_ns;
		tidy(collector);
	}
}

/* It waits for names and lines, which cannot be added later. */
static void save(struct collector *collector)
{
	const struct query query = query_for_saving(&collector->query);
	const bool may_wait = run_time(collector) < collector->save_by_ns && !workers_are_stuck(collector->workers);

	if (!collector->save_by_ns ||
	    (may_wait && !profile_has_names(&collector->profile, collector->origin_ns + collector->save_to_ns)))
		return;

	struct snapshot *const snapshot = query_run(&collector->profile, &query, 0, collector->save_to_ns);
	if (annotation_cache_submit(dso_cache_annotations(collector->profile.dsos)) && may_wait) {
		snapshot_destroy(snapshot);
		return;
	}
	describe_run(collector, snapshot);
	mailbox_hand_over(collector->config.mailbox, snapshot);
	collector->save_by_ns = 0;
}

static void wait_and_gather(struct collector *collector)
{
	enum {
		REQUESTS,
		SAMPLES,
		WATCHED,
		MAX_WATCHED = 62
	}; /* any more are looked at with each round */
	const struct target_exit *const target_exit = collector->config.target_exit;
	const size_t watched = MIN(target_exit->fds.count, (size_t)MAX_WATCHED);
	struct pollfd fds[WATCHED + MAX_WATCHED] = {
		[REQUESTS] = { .fd = collector->config.mailbox->request_fd, .events = POLLIN },
		[SAMPLES] = { .fd = reader_pool_fd(collector->sampling.readers), .events = POLLIN },
	};

	for (size_t i = 0; i < watched; i++)
		fds[WATCHED + i] = target_exit->fds.items[i];
	poll_until(fds, WATCHED + watched,
	           collector->origin_ns + MIN(collector->next_round_ns, pending_deadline(collector)));
	if (fds[SAMPLES].revents && sampling_gather(&collector->sampling))
		stir(collector);
}

static bool round_is_due(const struct collector *collector)
{
	const struct sample_batch *const batch = &collector->sampling.batch;
	const size_t scale = MAX(collector->config.capture->rings.rings.count / RINGS_OF_LARGE_BATCH, 1);

	if (run_time(collector) >= collector->next_round_ns)
		return true;
	return !collector->lag_ns && (batch->entries.count + batch->sideband.count > scale * LARGE_BATCH ||
	                              batch->raw_stack_bytes > scale * LARGE_BATCH_BYTES ||
	                              (collector->profile.scanner.done.count &&
	                               profile_has_parked(&collector->profile, run_time(collector))));
}

static void *run(void *argument)
{
	struct collector *const collector = argument;

	for (; take_requests(collector); wait_and_gather(collector)) {
		if (workers_finish(collector->workers)) {
			profile_retry(&collector->profile);
			stir(collector);
		}
		annotation_cache_finish(dso_cache_annotations(collector->profile.dsos));
		check_target(collector);
		if (round_is_due(collector))
			run_round(collector);
		answer(collector);
		save(collector);
	}
	return NULL;
}

static void start_profile(struct collector *collector, struct grid grid)
{
	const struct collector_config *const config = &collector->config;
	struct capture *const capture = config->capture;
	const struct target *const target = capture->target;
	const struct features *const features = capture->evlist.config.features;
	struct profile_config profile_config = {
		.filter = &target->filter,
		.events = &capture->evlist.events,
		.metrics = &capture->evlist.metrics,
		.baseline = config->baseline,
		.cpus = target->has_own_cpus ? &target->cpus : NULL,
		.search = *config->search,
		.grid = grid,
		.memory_budget = config->memory_budget,
		.unasked_keys = config->schedule.is_interactive ? 0
		                                                : ~(query_needed_keys(&config->query) |
		                                                    (config->query.annotate.is_wanted ? KEYS_CODE : 0)),
		.samples_have_cgroup = features->has[FEATURE_CGROUP],
		.sees_kernel = features->has[FEATURE_KERNEL],
		.pid_0_is_idle = !own_pid_namespace(),
		.leaves_out_idle = capture->evlist.config.samples_idle,
		.descendants = &capture->attacher.descendants,
	};
	id_vector running = { 0 };

	profile_config.search.trusts_the_gone = target->is_command;
	capture_configure(capture, &profile_config);
	profile_init(&collector->profile, &profile_config, collector->workers);
	if (target->filter.kind != FILTER_TASKS)
		capture_list_processes(capture, &collector->profile.tasks, &running);
	if (features->has[FEATURE_KERNEL] && ((target->reach == REACH_CPUS && target->filter.kind == FILTER_NONE) ||
	                                      events_have_wait(&capture->evlist.events)))
		dso_cache_prepare_kernel(collector->profile.dsos);
	vector_for_each(pid, &running)
		profile_expect(&collector->profile, *pid);
	vector_deinit(&running);
	sampling_seek_sleepers(&collector->sampling);
}

struct collector *collector_start(const struct collector_config *config, struct error *error)
{
	struct workers *const workers = workers_create(config->mailbox->request_fd, error);

	if (!workers)
		return NULL;

	struct collector *const collector = ecalloc(1, sizeof(*collector));

	*collector = (struct collector){
		.config = *config, .workers = workers, .query = config->query, .pending_query.owed = true
	};
	if (config->schedule.is_interactive)
		cpu_load_meter_init(&collector->load);
	collector->origin_ns = now_ns();
	collector->began_ns = clock_read_ns(CLOCK_REALTIME);
	collector->next_round_ns = schedule_next_round(&config->schedule, 0);

	const struct grid grid = { collector->origin_ns, config->schedule.step_ns };
	const bool is_sampling = sampling_init(&collector->sampling, config->capture, &collector->profile, grid, error);

	start_profile(collector, grid);
	collector->started =
		is_sampling && thread_start(&collector->thread, "ptop-collector", 0, run, collector, error);
	if (collector->started)
		return collector;
	collector_destroy(collector);
	return NULL;
}

void collector_destroy(struct collector *collector)
{
	if (!collector)
		return;
	if (collector->started) {
		mailbox_request(collector->config.mailbox, REQUEST_QUIT, NULL);
		pthread_join(collector->thread, NULL);
	}
	workers_destroy(collector->workers);
	sampling_deinit(&collector->sampling);
	profile_deinit(&collector->profile);
	if (collector->config.schedule.is_interactive)
		cpu_load_meter_deinit(&collector->load);
	free(collector->end_words);
	free(collector);
}
