#include "src/rig.h"

#include <inttypes.h>

#include "events/probe.h"
#include "src/base/cpus.h"

void rig_sampled_cpus(const struct rig *rig, id_vector *cpus)
{
	vector_for_each(cpu, &rig->hotplug.online)
		if (!rig->target->has_own_cpus || id_vector_has(&rig->target->cpus, *cpu))
			vector_push(cpus, *cpu);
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

	struct counters *const counters =
		cpu_rings_extend(&rig->rings, &rig->hotplug.online, error) ? counters_create(&config, error) : NULL;
	vector_deinit(&sampled);
	return counters;
}

bool rig_open(struct rig *rig, const struct target *target, size_t ring_pages, struct error *error)
{
	rig->target = target;
	rig->rings = (struct cpu_rings){ .features = rig->lineup.config.features, .pages = ring_pages };
	hotplug_init(&rig->hotplug, &target->online_cpus);

	struct counters *const counters = create_counters(rig, &rig->lineup.events, error);
	return counters && attacher_start(&rig->attacher, counters, target, NULL, error);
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

	if (!counters || !attacher_start(&rig->successor, counters, rig->target, tasks, error)) {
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
	attacher_catch_up(&rig->successor, rig->target->reach == REACH_OWN ? NULL : tasks);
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
