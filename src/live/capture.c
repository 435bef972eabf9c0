#include "src/live/capture.h"

#include "events/probe/attr.h"
#include "src/base/cpus.h"
#include "src/base/file.h"
#include "src/live/ring_sizes.h"
#include "src/profile/store/store.h"
#include "src/runtimes/registry.h"

enum {
	MIN_STACKS_IN_RING = 4
};

static size_t pages_for(const struct capture *capture, const event_vector *events)
{
	return ring_pages_for(events, capture->evlist.config.features, capture->hotplug.online.count);
}

static bool copies_stacks(const struct event *event)
{
	return event->stacks.mode == STACKS_COPIED || event_is_timed(event) || event->copies_top;
}

/* ptop never copies the stack of a task that is not a target. That takes BPF, or else counters on each thread. */
static enum reach reach_for(const struct capture *capture, const event_vector *events, bool has_bpf)
{
	const struct target *const target = capture->target;

	if (target->reach != REACH_CPUS || target->filter.kind == FILTER_NONE)
		return target->reach;
	vector_for_each(event, events)
		if (copies_stacks(event) && !(has_bpf && event_can_be_filtered(event)))
			return target->filter.kind == FILTER_TASKS ? REACH_TASKS : REACH_OWN;
	return REACH_CPUS;
}

bool capture_needs_bpf(const struct capture *capture, const event_vector *events)
{
	return reach_for(capture, events, true) == REACH_CPUS &&
	       (events_have_wait(events) || events_find_computed(events, COMPUTED_SYSCALLS) ||
	        (events_need_switches(events) && capture->target->filter.kind != FILTER_NONE) ||
	        capture->target->filter.kind == FILTER_USER || reach_for(capture, events, false) != REACH_CPUS);
}

/* The runtime needs that the BPF programs for frames serve. */
#define NEEDS_MET_BY_BPF (NEED_FRAMES | NEED_GOROUTINES)

static void load_bpf(struct capture *capture)
{
	static const enum target_kind kinds[] = {
		[FILTER_NONE] = TARGET_ALL, [FILTER_TASKS] = TARGET_MARKED, [FILTER_USER] = TARGET_USER
	};
	const struct task_filter *const filter = &capture->target->filter;

	const struct target_settings settings = { kinds[filter->kind], filter->user, filter->inherit,
		                                  own_pid_namespace(), target_cgroup_id(capture->target) };
	struct error error;

	if (!capture->bpf && !capture->bpf_failure && !(capture->bpf = target_bpf_create(settings, &error)))
		capture->bpf_failure = estrdup(error.message);
}

/* Returns NULL if these events need no BPF, or BPF is unavailable. Once loaded, BPF filters every event that it can. */
static struct target_bpf *bpf_for(struct capture *capture, const event_vector *events)
{
	if (capture_needs_bpf(capture, events) ||
	    (capture->runtime_needs & NEEDS_MET_BY_BPF && capture_may_have_bpf(capture)))
		load_bpf(capture);
	if (!capture->bpf || capture->bpf_failure || reach_for(capture, events, true) != REACH_CPUS)
		return NULL;
	if (events_find_computed(events, COMPUTED_SYSCALLS) && !tracers_load_syscalls(&capture->tracers, capture->bpf))
		return NULL;

	const bool has_causes = events_have_wait(events) && tracers_load_waits(&capture->tracers, capture->bpf);
	const int code =
		events_need_switches(events) && !has_causes ? target_bpf_report_switches(capture->bpf, true) : 0;
	if (code)
		capture->bpf_failure = easprintf("its programs do not attach to the scheduler: %s", strerror(code));
	return code ? NULL : capture->bpf;
}

void capture_serve_runtimes(struct capture *capture, uint32_t needs)
{
	capture->runtime_needs = needs;
	evlist_copy_tops(&capture->evlist, needs & NEED_TOPS);
}

bool capture_may_have_bpf(const struct capture *capture)
{
	return capture->target->reach == REACH_CPUS && !capture->bpf_failure && !capture->frames_failure;
}

struct preload_job {
	struct job job;
	struct capture *capture; /* only `finish` may use this */
	struct frames_bpf *bpf;
	uint32_t programs;
};

/* A failure is reported when the counters are opened, which tries again. */
static void run_preload(struct job *base)
{
	const struct preload_job *const job = (struct preload_job *)base;

	frames_bpf_load(job->bpf, job->programs);
}

static void finish_preload(struct job *base)
{
	struct preload_job *const job = (struct preload_job *)base;

	job->capture->is_preloading = false;
	if (!job->capture->frames_bpf) {
		job->capture->frames_bpf = job->bpf;
		job->bpf = NULL;
	}
}

static void destroy_preload(struct job *base)
{
	frames_bpf_destroy(((struct preload_job *)base)->bpf);
	free(base);
}

bool capture_preload(struct capture *capture, uint32_t needs, struct workers *workers)
{
	static const struct job_type type = { run_preload, finish_preload, destroy_preload, JOB_URGENT };

	if (capture->is_preloading || capture->frames_bpf || !(needs & NEEDS_MET_BY_BPF))
		return !capture->is_preloading;
	if (capture_may_have_bpf(capture))
		load_bpf(capture);
	if (!capture_may_have_bpf(capture))
		return true;

	struct preload_job *const job = emalloc(sizeof(*job));
	*job = (struct preload_job){ .job.type = &type,
		                     .capture = capture,
		                     .bpf = frames_bpf_create(runtime_bpf_object(), capture->bpf),
		                     .programs = frame_hooks_programs(&capture->evlist.events) |
		                                 frame_hooks_steps(&capture->evlist.events) };
	capture->is_preloading = true;
	workers_submit(workers, &job->job);
	return false;
}

/*
 * A wait's frames are read at leisure. On whole CPUs, the thread that a sample wakes would itself cause samples of
 * context switches and tracepoints, and so never rest.
 */
static bool may_wake(const struct event *event, enum reach reach)
{
	return !event->counts_only && !event_computed(event) && !event_is_decoded(event) &&
	       (reach != REACH_CPUS || (event_can_be_filtered(event) && !event_counts_switches(event)));
}

/* Call this after bpf_for. */
static struct frame_source frames_for(struct capture *capture, const event_vector *events, enum reach reach)
{
	struct frame_source source = { 0 };

	if (!(capture->runtime_needs & NEEDS_MET_BY_BPF))
		return source;
	if (capture_may_have_bpf(capture) && !capture->frames_bpf)
		capture->frames_bpf = frames_bpf_create(runtime_bpf_object(), capture->bpf);

	const int code =
		capture_may_have_bpf(capture) ? frames_bpf_load(capture->frames_bpf, frame_hooks_programs(events)) : 0;
	if (code)
		capture->frames_failure = easprintf("its programs do not load: %s", strerror(code));
	/* On kernels that refuse the steps, wakers and system calls have no frames. */
	if (capture_may_have_bpf(capture))
		frames_bpf_load(capture->frames_bpf, frame_hooks_steps(events));
	if (capture_may_have_bpf(capture))
		return (struct frame_source){ .bpf = frame_hooks_programs(events) ? capture->frames_bpf : NULL };
	vector_for_each(event, events)
		source.waking_events |=
			capture->runtime_needs & NEED_FRAMES && may_wake(event, reach) ? EVENT_BIT(event->id) : 0;
	return source;
}

uint64_t capture_frameless_events(const struct capture *capture)
{
	uint64_t events = 0;

	vector_for_each(event, &capture->evlist.events)
		if (event_is_decoded(event) ||
		    (!capture_may_have_bpf(capture) && !event_is_wait(event) &&
		     event_computed(event) != COMPUTED_WALL && !may_wake(event, capture->attacher.reach)))
			events |= EVENT_BIT(event->id);
	return events;
}

static void use_frames(struct capture *capture, const event_vector *events)
{
	capture->frames = capture->next_frames;
	if (capture->frames.bpf)
		frame_hooks_open(&capture->hooks, capture->frames_bpf, events, &capture->rings,
		                 &capture->hotplug.online);
	else
		frame_hooks_close(&capture->hooks);
	if (capture->frames_bpf)
		frames_bpf_set_steps(capture->frames_bpf, capture->frames.bpf ? frame_hooks_steps(events) : 0);
	if (capture->frames.bpf && capture->tracers.syscalls)
		syscalls_bpf_set_frames(capture->tracers.syscalls, capture->frames_bpf);
}

void capture_list_processes(const struct capture *capture, const struct tasks *tasks, id_vector *pids)
{
	if (capture->target->filter.kind == FILTER_TASKS)
		tasks_list_target_processes(tasks, pids);
	else if (capture->attacher.reach == REACH_OWN)
		vector_append(pids, capture->attacher.pids.items, capture->attacher.pids.count);
	else
		file_list_ids(pids, "/proc");
}

/* Samples of system calls may take a quarter of a ring in the time that its reader may wait for a CPU. */
void capture_count_syscalls(const struct capture *capture, struct grid grid)
{
	enum {
		RECORD_BYTES = 256
	};
	const struct event *const event = events_find_computed(&capture->evlist.events, COMPUTED_SYSCALLS);

	if (!event || !capture->tracers.syscalls)
		return;

	const size_t size = cpu_rings_find(&capture->rings, capture->hotplug.online.items[0])->ring.size;
	const size_t samples = size / 4 / (attr_copied_bytes(event, capture->evlist.config.features) + RECORD_BYTES);
	syscalls_bpf_configure(capture->tracers.syscalls,
	                       (struct syscalls_settings){ grid.origin_ns, grid.step_ns, (uint32_t)MAX(samples, 1) });
}

void capture_sampled_cpus(const struct capture *capture, id_vector *cpus)
{
	vector_for_each(cpu, &capture->hotplug.online)
		if (!capture->target->has_own_cpus || id_vector_has(&capture->target->cpus, *cpu))
			vector_push(cpus, *cpu);
}

static bool check_ring_size(const struct capture *capture, const event_vector *events, struct error *error)
{
	const size_t size = cpu_rings_find(&capture->rings, capture->hotplug.online.items[0])->ring.size;

	vector_for_each(event, events)
		if (size < (size_t)MIN_STACKS_IN_RING * attr_copied_bytes(event, capture->evlist.config.features))
			return FAIL(error, ERROR_SYSTEM,
			            "rings of %zu KiB are too small for the stacks of %s. %s, or copy less: "
			            "--call-graph dwarf,%zu",
			            size / KIB, event->name,
			            capture->sizes_rings ? "Allow more locked memory (ulimit -l)" : "Enlarge them (-m)",
			            size / MIN_STACKS_IN_RING);
	return true;
}

static struct counters *create_counters(struct capture *capture, const event_vector *events,
                                        const struct target_bpf *bpf, struct error *error)
{
	id_vector sampled = { 0 };
	const struct counters_config config = {
		.features = capture->evlist.config.features,
		.rings = &capture->rings,
		.pmus = capture->evlist.config.pmus,
		.events = events,
		.online_cpus = &capture->hotplug.online,
		.sampled_cpus = &sampled,
		.inherit = capture->target->filter.inherit,
		.earlier = capture->attacher.counters,
		.bpf = bpf,
		.tracers = &capture->tracers,
		.frames = capture->next_frames,
	};

	capture_sampled_cpus(capture, &sampled);
	capture->rings.wake_bytes =
		ring_wake_bytes(events, capture->sizes_rings ? pages_for(capture, events) : capture->rings.pages);
	if (capture->sizes_rings && capture->rings.rings.count)
		cpu_rings_enlarge(&capture->rings, &capture->hotplug.online, pages_for(capture, events));

	struct counters *const counters = cpu_rings_extend(&capture->rings, &capture->hotplug.online, error) &&
	                                                  check_ring_size(capture, events, error)
	                                          ? counters_create(&config, error)
	                                          : NULL;
	vector_deinit(&sampled);
	return counters;
}

static bool start_attacher(struct capture *capture, struct attacher *attacher, const event_vector *events,
                           const struct tasks *tasks, struct error *error)
{
	struct target_bpf *const bpf = bpf_for(capture, events);
	const enum reach reach = reach_for(capture, events, bpf);

	capture->next_frames = frames_for(capture, events, reach);

	const bool lacks_syscalls = !bpf && events_find_computed(events, COMPUTED_SYSCALLS) &&
	                            !tracers_find_tracepoints(&capture->tracers, error);
	struct counters *const counters = lacks_syscalls ? NULL : create_counters(capture, events, bpf, error);
	*attacher = (struct attacher){ .counters = counters,
		                       .target = capture->target,
		                       .reach = reach,
		                       .bpf = bpf,
		                       .marks = bpf || capture->next_frames.bpf ? capture->bpf : NULL,
		                       .tracing = !tasks && capture->tracing.config.format ? &capture->tracing : NULL };
	return counters && attacher_start(attacher, tasks, error);
}

bool capture_open(struct capture *capture, const struct target *target, size_t ring_pages, struct error *error)
{
	capture->target = target;
	capture->sizes_rings = !ring_pages;
	hotplug_init(&capture->hotplug, &target->online_cpus);
	ring_pages = ring_pages ? ring_pages : pages_for(capture, &capture->evlist.events);
	capture->rings = (struct cpu_rings){ .features = capture->evlist.config.features,
		                             .pages = ring_pages,
		                             .tried_pages = ring_pages };

	if (!start_attacher(capture, &capture->attacher, &capture->evlist.events, NULL, error))
		return false;
	use_frames(capture, &capture->evlist.events);
	return true;
}

void capture_deinit(struct capture *capture)
{
	attacher_deinit(&capture->successor);
	attacher_deinit(&capture->attacher);
	tracing_deinit(&capture->tracing);
	frame_hooks_close(&capture->hooks);
	tracers_deinit(&capture->tracers);
	frames_bpf_destroy(capture->frames_bpf);
	free(capture->frames_failure);
	target_bpf_destroy(capture->bpf);
	free(capture->bpf_failure);
	cpu_rings_deinit(&capture->rings);
	hotplug_deinit(&capture->hotplug);
	readings_deinit(&capture->readings);
	evlist_deinit(&capture->evlist);
}

bool capture_prepare(struct capture *capture, const event_vector *events, const struct tasks *tasks,
                     struct error *error)
{
	if (!start_attacher(capture, &capture->successor, events, tasks, error)) {
		capture_abandon(capture);
		return false;
	}
	if (capture->successor.missed_threads <= capture->attacher.missed_threads)
		return true;
	capture_abandon(capture);
	return FAIL(error, ERROR_SYSTEM,
	            "there are too few descriptors to open new counters beside the old. Raise the limit (ulimit -n)");
}

void capture_abandon(struct capture *capture)
{
	tracers_release(&capture->tracers, &capture->evlist.events);
	attacher_deinit(&capture->successor);
}

void capture_take_over(struct capture *capture, const event_vector *events, const struct tasks *tasks)
{
	use_frames(capture, events);
	attacher_replace(&capture->attacher, &capture->successor, tasks, &capture->readings);
}

void capture_set_evlist(struct capture *capture, const struct evlist *evlist)
{
	evlist_deinit(&capture->evlist);
	capture->evlist = *evlist;
}

struct counter_setup capture_configure(struct capture *capture)
{
	const bool has_waits = events_have_wait(&capture->evlist.events);
	id_vector cpus = { 0 };

	tracers_release(&capture->tracers, capture->attacher.bpf ? &capture->evlist.events : &(event_vector){ 0 });
	if (capture->bpf &&
	    (capture->tracers.waits || !(events_need_switches(&capture->evlist.events) && capture->attacher.bpf)))
		target_bpf_report_switches(capture->bpf, false);
	capture_sampled_cpus(capture, &cpus);

	struct counter_setup setup = {
		.cpu_count = cpus.count,
		.clocks_count_idle = capture->attacher.reach == REACH_CPUS,
		.follows_tasks = capture->attacher.reach != REACH_CPUS,
		.misses_tasks = capture->attacher.missed_threads || capture->attacher.denied_processes,
		.has_causes = capture->tracers.waits,
		.lacks_wakeups = has_waits && !capture->attacher.bpf,
	};
	vector_for_each(event, &capture->evlist.events)
		if (target_bpf_filters(capture->attacher.bpf) && event_can_be_filtered(event))
			setup.filtered_events |= EVENT_BIT(event->id);
	vector_deinit(&cpus);
	return setup;
}
