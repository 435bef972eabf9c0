#include "src/evlist/groups.h"

#include "events/probe/probe.h"
#include "src/base/text.h"

static void make_group(event_vector *events, uint64_t members)
{
	vector_for_each(event, events)
		if (members & EVENT_BIT(event->id))
			event->group = (uint32_t)__builtin_ctzll(members) + 1;
}

static bool refuse_group(const event_vector *events, uint64_t members, const struct features *features,
                         struct error *error)
{
	char names[256] = "";
	uint64_t first = 0;
	int32_t fitting = 0;

	vector_for_each(event, events) {
		if (!(members & EVENT_BIT(event->id)))
			continue;
		text_append(names, sizeof(names), "%s%s", first ? "," : "", event->name);
		first |= EVENT_BIT(event->id);
		if (fitting + 1 == __builtin_popcountll(first) && probe_group(events, first, features))
			fitting++;
	}
	return FAIL(
		error, ERROR_SYSTEM,
		"the group {%s} is too big for this PMU: it has counters for only the first %d of these %d events at "
		"once. Split it, or leave out the braces and the events take turns",
		names, fitting, __builtin_popcountll(members));
}

/* An uncore event follows no task, and so stays out of its group. */
static bool group_braces(event_vector *events, const struct features *features, struct error *error)
{
	vector_for_each(event, events) {
		uint64_t members = 0;
		bool has_hardware = false;

		vector_for_each(other, events) {
			if (!event->braces || event->group || other->braces != event->braces || event_is_uncore(other))
				continue;
			members |= EVENT_BIT(other->id);
			has_hardware |= !event_is_software(other);
		}
		if (__builtin_popcountll(members) < 2)
			continue;
		if (has_hardware && !probe_group(events, members, features))
			return refuse_group(events, members, features, error);
		make_group(events, members);
	}
	return true;
}

/* Groups the operands of one metric. Metrics that share an event share a group, until the group is full. */
static void group_ratio(event_vector *events, uint64_t operands, const struct features *features)
{
	uint64_t members = 0;
	size_t joined = 0;

	vector_for_each(event, events) {
		if (!(operands & ~members & EVENT_BIT(event->id)) || !event_is_on_core(event))
			continue;
		if (event->braces)
			return;
		joined++;
		vector_for_each(other, events)
			if (other == event || (event->group && other->group == event->group))
				members |= EVENT_BIT(other->id);
	}
	if (joined > 1 && probe_group(events, members, features))
		make_group(events, members);
}

bool evlist_arrange_groups(event_vector *events, const metric_vector *metrics, const struct features *features,
                           struct error *error)
{
	static const enum metric_state states[] = { METRIC_ASKED, METRIC_AUTOMATIC };

	vector_for_each(event, events)
		event->group = 0;
	if (!group_braces(events, features, error))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		vector_for_each(metric, metrics)
			if (metric->state == states[i])
				group_ratio(events, metric_events(metric), features);
	return true;
}
