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

/* Returns the mask of the events that need this one as their leader, with those that share braces with any. */
static uint64_t members_led_by(const event_vector *events, const struct event *leader)
{
	uint64_t members = 0;

	vector_for_each(event, events)
		members |= event_is_led_by(event, leader) ? EVENT_BIT(event->id) | EVENT_BIT(leader->id) : 0;
	vector_for_each(event, events)
		vector_for_each(other, events)
			if (members & EVENT_BIT(event->id) && event->braces && other->braces == event->braces &&
			    !event_is_uncore(other))
				members |= EVENT_BIT(other->id);
	return members;
}

/* The first event of a group leads it, so each leader moves in front of its members. */
static bool group_leaders(event_vector *events, const struct features *features, struct error *error)
{
	for (size_t i = 0; i < events->count; i++) {
		const struct event leader = events->items[i];
		const uint64_t members = members_led_by(events, &leader);
		size_t first = 0;

		if (!members)
			continue;
		while (!(members & EVENT_BIT(events->items[first].id)))
			first++;
		vector_splice(events, i, 1, NULL, 0);
		vector_splice(events, first, 0, &leader, 1);
		if (!probe_group(events, members, features))
			return refuse_group(events, members, features, error);
		make_group(events, members);
	}
	return true;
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

/* Returns the mask of the sampled core events that are in this one's group, or 0 if ptop may not regroup them. */
static uint64_t free_group_of(const event_vector *events, const struct event *event)
{
	uint64_t members = 0;

	vector_for_each(other, events) {
		if (other != event && !(event->group && other->group == event->group))
			continue;
		if (other->braces || other->counts_only || !event_is_on_core(other))
			return 0;
		members |= EVENT_BIT(other->id);
	}
	return members;
}

/*
 * The kernel gives each group the same number of turns, and stops at the first that does not fit. So where top-down
 * analysis has more events than there are counters, fewer and fuller groups give each event more time.
 */
static void pack_groups(event_vector *events, const struct features *features)
{
	uint64_t all = 0;

	vector_for_each(event, events)
		all |= free_group_of(events, event);
	if (probe_group(events, all, features))
		return;
	vector_for_each(event, events) {
		for (const struct event *later = event + 1; later < events->items + events->count; later++) {
			const uint64_t own = free_group_of(events, event), other = free_group_of(events, later);

			if (own && other && own != other && __builtin_ctzll(other) == (int)later->id &&
			    probe_group(events, own | other, features))
				make_group(events, own | other);
		}
	}
}

bool evlist_arrange_groups(event_vector *events, const metric_vector *metrics, const struct features *features,
                           struct error *error)
{
	static const enum metric_state states[] = { METRIC_ASKED, METRIC_AUTOMATIC };

	vector_for_each(event, events)
		event->group = 0;
	if (!group_leaders(events, features, error) || !group_braces(events, features, error))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		vector_for_each(metric, metrics)
			if (metric->state == states[i])
				group_ratio(events, metric_events(metric), features);
	if (metrics_shown_topdown_level(metrics))
		pack_groups(events, features);
	return true;
}
