#include "src/rig.h"

#include <inttypes.h>

#include "events/probe/attr.h"
#include "events/probe/probe.h"
#include "src/base/cpus.h"
#include "src/base/file.h"
#include "src/base/text.h"

#define USUAL_RING_BYTES (512 * KIB)
#define LARGEST_RING_BYTES (16 * MIB)
#define ALL_RINGS_BYTES (256 * MIB)
#define LEAST_WAKE_BYTES (8 * KIB)
#define MOST_WAKE_BYTES (128 * KIB)

/* A ring holds the copied stacks of this part of a second, for which its reader may have to wait for a CPU. */
enum {
	RING_TURNS_PER_SECOND = 16,
	LEAST_STACKS_IN_RING = 4,
	WAKES_PER_SECOND = 4,
	USUAL_SAMPLE_BYTES = 56,
	ASSUMED_RATE = 2000 /* of an event that has a period */
};

static size_t ring_pages_for(const struct rig *rig, const event_vector *events)
{
	const size_t most = MIN(LARGEST_RING_BYTES, ALL_RINGS_BYTES / MAX(rig->hotplug.online.count, 1));
	uint64_t flow = 0;
	size_t bytes = USUAL_RING_BYTES;

	vector_for_each(event, events)
		flow += attr_copied_bytes(event, rig->lineup.config.features) *
		        (event->rate.frequency ? event->rate.frequency : ASSUMED_RATE);
	while (bytes < flow / RING_TURNS_PER_SECOND && 2 * bytes <= most)
		bytes *= 2;
	return MAX(bytes / (size_t)getpagesize(), 1);
}

/*
 * A busy CPU wakes its reader about four times a second, which is when a calm collector hears of new tasks. Stacks fill
 * rings faster than that, and their rings are large.
 */
size_t rig_wake_bytes(const event_vector *events, size_t ring_pages)
{
	uint64_t rate = 0;

	vector_for_each(event, events) {
		if (event->stacks.mode != STACKS_NONE || event_is_wait(event))
			return MAX(MOST_WAKE_BYTES, ring_pages * (size_t)getpagesize() / 16);
		if (!event->counts_only &&
		    (event_is_clock(event) || !event_is_software(event) || event == events->items))
			rate += event->rate.frequency ? event->rate.frequency : ASSUMED_RATE;
	}
	return (size_t)CLAMP(rate * USUAL_SAMPLE_BYTES / WAKES_PER_SECOND, LEAST_WAKE_BYTES, MOST_WAKE_BYTES);
}

static bool copies_stacks(const struct event *event)
{
	return event->stacks.mode == STACKS_COPIED || event_is_wait(event);
}

/* The stack memory of a task that is no target is never copied: BPF sees to that, or else counters on each thread. */
static enum reach reach_for(const struct rig *rig, const event_vector *events, bool has_bpf)
{
	const struct target *const target = rig->target;

	if (target->reach != REACH_CPUS || target->filter.kind == FILTER_NONE)
		return target->reach;
	vector_for_each(event, events)
		if (copies_stacks(event) && !(has_bpf && event_can_be_filtered(event)))
			return target->filter.kind == FILTER_TASKS ? REACH_TASKS : REACH_OWN;
	return REACH_CPUS;
}

static bool needs_bpf(const struct rig *rig, const event_vector *events)
{
	return reach_for(rig, events, true) == REACH_CPUS &&
	       (events_have_wait(events) || rig->target->filter.kind == FILTER_USER ||
	        reach_for(rig, events, false) != REACH_CPUS);
}

/* NULL if these events have no use for it, or it cannot be had. Once it is loaded, it filters all that it can. */
static struct target_bpf *bpf_for(struct rig *rig, const event_vector *events)
{
	static const enum target_kind kinds[] = {
		[FILTER_NONE] = TARGET_ALL, [FILTER_TASKS] = TARGET_MARKED, [FILTER_USER] = TARGET_USER
	};
	const struct task_filter *const filter = &rig->target->filter;
	const struct target_settings settings = { kinds[filter->kind], filter->user, filter->inherit,
		                                  own_pid_namespace() };
	struct error error;

	if (needs_bpf(rig, events) && !rig->bpf && !rig->bpf_failure &&
	    !(rig->bpf = target_bpf_create(settings, &error)))
		rig->bpf_failure = estrdup(error.message);
	if (!rig->bpf || rig->bpf_failure || reach_for(rig, events, true) != REACH_CPUS)
		return NULL;

	const int code = events_have_wait(events) ? target_bpf_report_switches(rig->bpf, true) : 0;
	if (code)
		rig->bpf_failure = easprintf("its programs do not attach to the scheduler: %s", strerror(code));
	return code ? NULL : rig->bpf;
}

void rig_list_processes(const struct rig *rig, const struct tasks *tasks, id_vector *pids)
{
	if (rig->target->filter.kind == FILTER_TASKS)
		tasks_list_target_processes(tasks, pids);
	else if (rig->attacher.reach == REACH_OWN)
		vector_append(pids, rig->attacher.pids.items, rig->attacher.pids.count);
	else
		file_list_ids(pids, "/proc");
}

void rig_sampled_cpus(const struct rig *rig, id_vector *cpus)
{
	vector_for_each(cpu, &rig->hotplug.online)
		if (!rig->target->has_own_cpus || id_vector_has(&rig->target->cpus, *cpu))
			vector_push(cpus, *cpu);
}

static bool check_ring_size(const struct rig *rig, const event_vector *events, struct error *error)
{
	const size_t size = cpu_rings_find(&rig->rings, rig->hotplug.online.items[0])->ring.size;

	vector_for_each(event, events)
		if (size < (size_t)LEAST_STACKS_IN_RING * attr_copied_bytes(event, rig->lineup.config.features))
			return FAIL(error, ERROR_SYSTEM,
			            "rings of %zu KiB are too small for the stacks of %s. %s, or copy less: "
			            "--call-graph dwarf,%zu",
			            size / KIB, event->name,
			            rig->sizes_rings ? "Allow more locked memory (ulimit -l)" : "Enlarge them (-m)",
			            size / LEAST_STACKS_IN_RING);
	return true;
}

static struct counters *create_counters(struct rig *rig, const event_vector *events, const struct target_bpf *bpf,
                                        struct error *error)
{
	id_vector sampled = { 0 };
	const struct counters_config config = {
		.features = rig->lineup.config.features,
		.rings = &rig->rings,
		.pmus = rig->lineup.config.pmus,
		.events = events,
		.online_cpus = &rig->hotplug.online,
		.sampled_cpus = &sampled,
		.inherit = rig->target->filter.inherit,
		.earlier = rig->attacher.counters,
		.bpf = bpf,
	};

	rig_sampled_cpus(rig, &sampled);
	rig->rings.wake_bytes =
		rig_wake_bytes(events, rig->sizes_rings ? ring_pages_for(rig, events) : rig->rings.pages);
	if (rig->sizes_rings && rig->rings.rings.count)
		cpu_rings_enlarge(&rig->rings, &rig->hotplug.online, ring_pages_for(rig, events));

	struct counters *const counters =
		cpu_rings_extend(&rig->rings, &rig->hotplug.online, error) && check_ring_size(rig, events, error)
			? counters_create(&config, error)
			: NULL;
	vector_deinit(&sampled);
	return counters;
}

static bool start_attacher(struct rig *rig, struct attacher *attacher, const event_vector *events,
                           const struct tasks *tasks, struct error *error)
{
	struct target_bpf *const bpf = bpf_for(rig, events);
	struct counters *const counters = create_counters(rig, events, bpf, error);

	*attacher = (struct attacher){
		.counters = counters, .target = rig->target, .reach = reach_for(rig, events, bpf), .bpf = bpf
	};
	return counters && attacher_start(attacher, tasks, error);
}

bool rig_open(struct rig *rig, const struct target *target, size_t ring_pages, struct error *error)
{
	rig->target = target;
	rig->sizes_rings = !ring_pages;
	hotplug_init(&rig->hotplug, &target->online_cpus);
	ring_pages = ring_pages ? ring_pages : ring_pages_for(rig, &rig->lineup.events);
	rig->rings = (struct cpu_rings){ .features = rig->lineup.config.features,
		                         .pages = ring_pages,
		                         .tried_pages = ring_pages };

	return start_attacher(rig, &rig->attacher, &rig->lineup.events, NULL, error);
}

void rig_deinit(struct rig *rig)
{
	attacher_deinit(&rig->successor);
	attacher_deinit(&rig->attacher);
	target_bpf_destroy(rig->bpf);
	free(rig->bpf_failure);
	cpu_rings_deinit(&rig->rings);
	hotplug_deinit(&rig->hotplug);
	readings_deinit(&rig->readings);
	lineup_deinit(&rig->lineup);
}

bool rig_prepare(struct rig *rig, const event_vector *events, const struct tasks *tasks, struct error *error)
{
	if (!start_attacher(rig, &rig->successor, events, tasks, error)) {
		rig_abandon(rig);
		return false;
	}
	if (rig->successor.missed_threads <= rig->attacher.missed_threads)
		return true;
	rig_abandon(rig);
	return FAIL(error, ERROR_SYSTEM,
	            "there are too few descriptors to open new counters beside the old. Raise the limit (ulimit -n)");
}

void rig_abandon(struct rig *rig)
{
	attacher_deinit(&rig->successor);
}

void rig_take_over(struct rig *rig, const struct tasks *tasks)
{
	attacher_catch_up(&rig->successor, rig->successor.reach == REACH_OWN ? NULL : tasks);
	counters_take_over(rig->successor.counters, rig->attacher.counters, &rig->readings);
	rig->successor.denied_processes = rig->attacher.denied_processes;
	attacher_deinit(&rig->attacher);
	rig->attacher = rig->successor;
	rig->successor = (struct attacher){ 0 };
}

void rig_configure(struct rig *rig, struct profile_config *config)
{
	const bool has_waits = events_have_wait(&rig->lineup.events);
	id_vector cpus = { 0 };

	if (rig->bpf && !(has_waits && rig->attacher.bpf))
		target_bpf_report_switches(rig->bpf, false);
	rig_sampled_cpus(rig, &cpus);
	config->cpu_count = cpus.count;
	config->clocks_count_idle = rig->attacher.reach == REACH_CPUS;
	config->follows_tasks = rig->attacher.reach != REACH_CPUS;
	config->misses_tasks = rig->attacher.missed_threads || rig->attacher.denied_processes;
	config->lacks_wakeups = has_waits && !rig->attacher.bpf;
	config->filtered_events = 0;
	vector_for_each(event, &rig->lineup.events)
		if (target_bpf_filters(rig->attacher.bpf) && event_can_be_filtered(event))
			config->filtered_events |= EVENT_BIT(event->id);
	vector_deinit(&cpus);
}

static void describe_bpf(const struct rig *rig, notice_vector *notices)
{
	char loss[KIB] = "";

	if (!rig->bpf_failure || !needs_bpf(rig, &rig->lineup.events))
		return;
	if (rig->attacher.reach != REACH_CPUS)
		text_append(loss, sizeof(loss), " Counters follow each thread, and miss those that run briefly.");
	if (events_have_wait(&rig->lineup.events))
		text_append(loss, sizeof(loss), " Wake-ups are estimated.");
	if (rig->target->filter.kind == FILTER_USER)
		text_append(loss, sizeof(loss), " A process that becomes this user may be missed for two seconds.");
	notices_add(notices, NOTICE_NO_BPF, "Less exact without BPF: %s.%s", rig->bpf_failure, loss);
}

static void describe_cpus(const struct rig *rig, struct snapshot *snapshot)
{
	id_vector offline = { 0 };

	rig_sampled_cpus(rig, &snapshot->cpus);
	vector_for_each(cpu, &rig->target->cpus)
		if (rig->target->has_own_cpus && !id_vector_has(&snapshot->cpus, *cpu))
			vector_push(&offline, *cpu);

	AUTO_FREE char *list = cpus_format(&offline), *target = target_describe(rig->target, snapshot->cpus.count);
	snapshot->target = snapshot_keep_text(snapshot, target);
	if (offline.count)
		notices_add(&snapshot->notices, NOTICE_CPUS_CHANGED,
		            "Offline, and sampled again on its return: CPU %s.", list);
	vector_deinit(&offline);
}

void rig_describe(const struct rig *rig, struct snapshot *snapshot)
{
	event_vector events = { 0 };

	vector_for_each(summary, &snapshot->events)
		vector_push(&events, summary->event);
	probe_add_notices(&events, &snapshot->notices);
	vector_deinit(&events);
	describe_cpus(rig, snapshot);
	describe_bpf(rig, &snapshot->notices);
	if (rig->attacher.denied_processes)
		notices_add(&snapshot->notices, NOTICE_NOT_ATTACHED,
		            "%zu of the target's descendants may not be profiled by this user. Run ptop with sudo.",
		            rig->attacher.denied_processes);
	if (rig->attacher.missed_threads)
		notices_add(
			&snapshot->notices, NOTICE_NOT_ATTACHED,
			"Up to %zu threads are not profiled, for want of descriptors. Raise the limit (ulimit -n), or "
			"choose processes with -p.",
			rig->attacher.missed_threads);
}
