#include "src/evlist/finalize.h"

#include "events/parse/grammar.h"
#include "src/base/text.h"
#include "src/evlist/groups.h"

static uint64_t events_of_asked_metrics(const struct evlist *evlist)
{
	uint64_t events = 0;

	vector_for_each(metric, &evlist->metrics)
		events |= metric->state == METRIC_ASKED ? metric_events(metric) : 0;
	return events;
}

/* Returns the mask of the event of the slots group that counts exactly what `sampled` samples, or 0 if none opens. */
static uint64_t add_exact_event(struct evlist *evlist, const struct event *sampled)
{
	const struct slots_event *const exact = slots_event_for(sampled->name);
	AUTO_FREE char *name =
		exact ? easprintf("%s/%s/", sampled->only_on ? sampled->only_on->name : "cpu", exact->alias) : NULL;
	struct error ignored;

	if (!exact || exact->code == SLOTS_CODE)
		return 0;

	const struct event *const open = events_find(evlist->config.pmus, &evlist->events, name);
	if (open)
		return EVENT_BIT(open->id);
	return evlist_add_named(evlist, name, ROLE_AUXILIARY, &ignored)
	               ? EVENT_BIT(evlist->events.items[evlist->events.count - 1].id)
	               : 0;
}

/* A `slots` that the user samples cannot lead a group. */
static bool samples_slots(const struct evlist *evlist)
{
	vector_for_each(event, &evlist->events)
		if (event_is_on_core(event) && !event->counts_only && event->encodings->config[0] == SLOTS_CODE)
			return true;
	return false;
}

static uint64_t add_exact_events(struct evlist *evlist, uint64_t sampled)
{
	uint64_t exact = 0;

	if (!metrics_shown_topdown_level(&evlist->metrics) || samples_slots(evlist))
		return 0;
	for (size_t i = 0; i < evlist->events.count; i++)
		if (sampled & EVENT_BIT(evlist->events.items[i].id))
			exact |= add_exact_event(evlist, &evlist->events.items[i]);
	return exact;
}

static struct event *find_leader(const struct evlist *evlist, const struct event *event)
{
	vector_for_each(leader, &evlist->events)
		if (event_is_led_by(event, leader))
			return leader;
	return NULL;
}

static struct event leader_for(const struct event *event, const struct encoding *encoding)
{
	struct event leader = { .only_on = encoding->pmu && encoding->pmu->core_types > 1 ? encoding->pmu : NULL,
		                .encodings = { { .pmu = encoding->pmu,
		                                 .type = encoding->type,
		                                 .config = { encoding->leader },
		                                 .avoids_guest = encoding->avoids_guest } },
		                .encoding_count = 1,
		                .modifiers.levels = event->modifiers.levels,
		                .rate.period = 1,
		                .asked_rate.period = 1,
		                .role = ROLE_AUXILIARY,
		                .vendor = event->vendor,
		                .counts_only = true };

	text_append(leader.name, sizeof(leader.name), "%s/%s/", leader.only_on ? leader.only_on->name : "cpu",
	            encoding->leader == SLOTS_CODE ? "slots" : "mem-loads-aux");
	return leader;
}

/* Adds the leader that the event at this index needs, if any, and includes it in `needed`. */
static bool add_leader(struct evlist *evlist, size_t index, uint64_t *needed, struct error *error)
{
	const struct event event = evlist->events.items[index];

	event_for_each_encoding(encoding, &event) {
		if (!encoding->leader || encoding->absent)
			continue;
		if (!find_leader(evlist, &event) && !evlist_add_probed(evlist, leader_for(&event, encoding), error))
			return false;

		const struct event *const leader = find_leader(evlist, &event);
		*needed |= EVENT_BIT(leader->id);
		if (encoding->leader == SLOTS_CODE && leader->modifiers.levels != event.modifiers.levels)
			return FAIL(error, ERROR_USAGE, "%s counts what %s does, so the two need the same modifiers",
			            event.name, leader->name);
	}
	return true;
}

static bool update_auxiliary_events(struct evlist *evlist, struct error *error)
{
	uint64_t needed = events_of_asked_metrics(evlist);

	needed |= add_exact_events(evlist, needed);
	for (size_t i = 0; i < evlist->events.count; i++) {
		const struct event *const event = &evlist->events.items[i];

		if ((event->role != ROLE_AUXILIARY || needed & EVENT_BIT(event->id)) &&
		    !add_leader(evlist, i, &needed, error))
			return false;
	}
	for (size_t i = evlist->events.count; i--;)
		if (evlist->events.items[i].role == ROLE_AUXILIARY && !(needed & EVENT_BIT(evlist->events.items[i].id)))
			evlist_remove(evlist, &evlist->events.items[i]);
	return evlist->events.count || FAIL(error, ERROR_USAGE, "no event would be left. Add another first");
}

/* The slots group is for the target's totals, which counters on whole CPUs cannot give. */
static void choose_thread_counters(struct evlist *evlist)
{
	uint32_t group = 0;

	vector_for_each(event, &evlist->events)
		if (event->counts_only && event_is_on_core(event) && event->encodings->config[0] == SLOTS_CODE)
			group = event->group;
	vector_for_each(event, &evlist->events)
		group = event->group == group && (!event->counts_only || !event_is_on_core(event)) ? 0 : group;
	vector_for_each(event, &evlist->events)
		event->follows_threads = evlist->config.targets_tasks && group && event->group == group;
}

bool evlist_finalize(struct evlist *evlist, struct error *error)
{
	evlist->config.rate.period = 0; /* -c is not meant for events that are added later */
	evlist_bind_metrics(evlist);
	if (!update_auxiliary_events(evlist, error))
		return false;
	evlist_apply_stacks(evlist);
	evlist_bind_metrics(evlist);
	if (!evlist_arrange_groups(&evlist->events, &evlist->metrics, evlist->config.features, error))
		return false;
	choose_thread_counters(evlist);
	return true;
}
