#include "src/rig.h"

#include <inttypes.h>

#include "events/attr.h"
#include "events/probe.h"
#include "src/base/cpus.h"
#include "src/base/file.h"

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

/* The stack memory of a task that is no target is never copied, and its switches are never slowed. */
static enum reach reach_for(const struct rig *rig, const event_vector *events)
{
	bool is_intrusive = events_have_wait(events);

	vector_for_each(event, events)
		is_intrusive |= event->stacks.mode == STACKS_COPIED;
	if (!is_intrusive || rig->target->reach != REACH_CPUS || rig->target->filter.kind == FILTER_NONE)
		return rig->target->reach;
	return rig->target->filter.kind == FILTER_TASKS ? REACH_TASKS : REACH_OWN;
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

static struct counters *create_counters(struct rig *rig, const event_vector *events, struct error *error)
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

bool rig_open(struct rig *rig, const struct target *target, size_t ring_pages, struct error *error)
{
	rig->target = target;
	rig->sizes_rings = !ring_pages;
	hotplug_init(&rig->hotplug, &target->online_cpus);
	ring_pages = ring_pages ? ring_pages : ring_pages_for(rig, &rig->lineup.events);
	rig->rings = (struct cpu_rings){ .features = rig->lineup.config.features,
		                         .pages = ring_pages,
		                         .tried_pages = ring_pages };

	struct counters *const counters = create_counters(rig, &rig->lineup.events, error);
	return counters &&
	       attacher_start(&rig->attacher, counters, target, reach_for(rig, &rig->lineup.events), NULL, error);
}

void rig_deinit(struct rig *rig)
{
	attacher_deinit(&rig->successor);
	attacher_deinit(&rig->attacher);
	cpu_rings_deinit(&rig->rings);
	hotplug_deinit(&rig->hotplug);
	readings_deinit(&rig->readings);
	lineup_deinit(&rig->lineup);
}

bool rig_prepare(struct rig *rig, const event_vector *events, const struct tasks *tasks, struct error *error)
{
	struct counters *const counters = create_counters(rig, events, error);

	if (!counters ||
	    !attacher_start(&rig->successor, counters, rig->target, reach_for(rig, events), tasks, error)) {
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
	attacher_deinit(&rig->attacher);
	rig->attacher = rig->successor;
	rig->successor = (struct attacher){ 0 };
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
	const uint64_t limit = counters_frequency_limit(rig->attacher.counters);
	event_vector events = { 0 };

	vector_for_each(summary, &snapshot->events) {
		summary->event.rate.frequency = MIN(summary->event.rate.frequency, limit);
		vector_push(&events, summary->event);
	}
	probe_add_notices(&events, &snapshot->notices);
	vector_deinit(&events);
	describe_cpus(rig, snapshot);
	if (rig->attacher.missed_threads)
		notices_add(
			&snapshot->notices, NOTICE_NOT_ATTACHED,
			"Up to %zu threads are not profiled, for want of descriptors. Raise the limit (ulimit -n), or "
			"choose processes with -p.",
			rig->attacher.missed_threads);
}
