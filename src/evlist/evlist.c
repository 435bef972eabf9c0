#include "src/evlist/evlist.h"

#include "events/parse/grammar.h"
#include "events/probe/probe.h"
#include "events/probe/self_test.h"
#include "events/record/raw_stack.h"
#include "src/evlist/companions.h"
#include "src/evlist/groups.h"
#include "src/evlist/sample_fields.h"

static bool is_set(struct rate rate)
{
	return rate.frequency || rate.period;
}

/* A period given with -c is one of the user's own events, so what ptop adds to them does not take it. */
static struct rate rate_for(const struct evlist *evlist, const struct event *event)
{
	const struct rate common = evlist->config.rate;
	const uint64_t usual_period = *event->tracepoint ? 1 : event->generic ? event->generic->usual_period : 0;

	if (is_set(event->rate))
		return event->rate;
	if (is_set(common) && event->role == ROLE_ASKED && !event_is_wait(event))
		return common;
	if (usual_period)
		return (struct rate){ .period = usual_period };
	return (struct rate){ .frequency = common.frequency ? common.frequency : DEFAULT_FREQUENCY };
}

/* Ids go round, so that a removed event's last samples are long gone when another gets its id. */
bool evlist_add_probed(struct evlist *evlist, struct event event, struct error *error)
{
	for (event.id = evlist->next_id; events_find_id(&evlist->events, event.id);)
		event.id = (event.id + 1) % MAX_EVENTS;
	if (!events_add(&evlist->events, &event, error))
		return false;
	evlist->next_id = (event.id + 1) % MAX_EVENTS;
	return true;
}

static bool add_event(struct evlist *evlist, struct event event, struct error *error)
{
	event.rate = rate_for(evlist, &event);
	event.samples_idle = evlist->config.samples_idle;
	if (!probe_event(&event, evlist->config.features, error))
		return false;
	event.busy_rate = event_is_tuned(&event) ? self_test_rate(&event, evlist->config.features) : 0;
	return evlist_add_probed(evlist, event, error);
}

bool evlist_add_named(struct evlist *evlist, const char *text, enum event_role role, struct error *error)
{
	struct event event;

	if (!event_parse(evlist->config.pmus, text, &event, error))
		return false;
	event.role = role;
	return add_event(evlist, event, error);
}

bool evlist_add_asked(struct evlist *evlist, const event_vector *events, struct error *error)
{
	const uint32_t braces = evlist->braces;

	evlist->braces += (uint32_t)events->count;
	vector_for_each(asked, events) {
		struct event event = *asked;

		event.braces += event.braces ? braces : 0;
		if (!add_event(evlist, event, error))
			return false;
	}
	return true;
}

void evlist_add_if_sampled(struct evlist *evlist, const char *text, enum event_role role)
{
	struct error ignored;

	if (evlist_add_named(evlist, text, role, &ignored) &&
	    evlist->events.items[evlist->events.count - 1].counts_only)
		evlist->events.count--;
}

/* Returns why they are of no use, and then adds none; else NULL. */
static const char *add_hardware_defaults(struct evlist *evlist)
{
	static const char *const names[] = { "cycles", "instructions", "cache-misses", "branch-misses" };
	static const char *const troubles[] = {
		[SELF_TEST_GETS_NO_COUNTER] =
			"Others hold all hardware counters (PMU): sampling software events. End other "
			"profilers to get cycles and misses.",
		[SELF_TEST_COUNTS_NOTHING] =
			"The hardware counters (PMU) open but count nothing: sampling software events. "
			"A hypervisor can filter them so.",
		[SELF_TEST_TAKES_NO_SAMPLES] =
			"The hardware counters (PMU) count but take no samples: sampling software "
			"events.",
	};
	struct error ignored;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!evlist_add_named(evlist, names[i], ROLE_ASKED, &ignored))
			continue;

		const struct event *const event = &evlist->events.items[evlist->events.count - 1];
		const bool is_in_every_thread = i < 2;
		const enum self_test_outcome outcome = event->counts_only ? SELF_TEST_TAKES_NO_SAMPLES
		                                       : is_in_every_thread
		                                               ? self_test_sample(event, evlist->config.features)
		                                               : SELF_TEST_WORKS;

		evlist->events.count -= outcome != SELF_TEST_WORKS;
		if (!evlist->events.count)
			return troubles[outcome];
	}
	if (evlist->events.count)
		return NULL;
	return evlist->config.pmus->core_count
	               ? "The hardware counters (PMU) do not open: sampling software events. -e cycles tells why."
	               : "No hardware counters (PMU) here: sampling software events. "
	                 "In a virtual machine, enable its virtual PMU to get cycles and misses.";
}

static bool add_defaults(struct evlist *evlist, notice_vector *notices, struct error *error)
{
	static const char *const software[] = { "cpu-clock", "page-faults", "context-switches" };
	const char *const dso_error = add_hardware_defaults(evlist);

	if (!dso_error)
		return true;
	notices_add(notices, NOTICE_NO_PMU, "%s", dso_error);
	if (!evlist_add_named(evlist, software[0], ROLE_ASKED, error))
		return false;
	for (size_t i = 1; i < ARRAY_SIZE(software); i++)
		evlist_add_if_sampled(evlist, software[i], ROLE_ASKED);
	return true;
}

/* Frame pointers are cheap enough for all events. Copies are for waits, and for those that have been chosen. */
static void spread_stacks(struct evlist *evlist)
{
	vector_for_each(event, &evlist->events)
		if (!event->counts_only && (evlist->config.stacks.mode == STACKS_FP || event_is_wait(event)))
			event->stacks = evlist->config.stacks;
}

void evlist_add_stacks(struct evlist *evlist, uint32_t id)
{
	struct event *const event = events_find_id(&evlist->events, id);

	if (evlist->config.stacks.mode == STACKS_NONE)
		evlist->config.stacks = raw_stack_best_mode();
	if (!event->counts_only)
		event->stacks = evlist->config.stacks;
	spread_stacks(evlist);
}

bool evlist_settle(struct evlist *evlist, struct error *error)
{
	spread_stacks(evlist);
	metrics_bind(&evlist->metrics, evlist->config.pmus, &evlist->events);
	return evlist_arrange_groups(&evlist->events, &evlist->metrics, evlist->config.features, error);
}

bool evlist_init(struct evlist *evlist, const struct evlist_config *config, const event_vector *events,
                 const metric_vector *metrics, notice_vector *notices, struct error *error)
{
	*evlist = (struct evlist){ .config = *config };
	vector_append(&evlist->metrics, metrics->items, metrics->count);
	vector_for_each(metric, &evlist->metrics)
		if (!config->companions && metric->state == METRIC_AUTOMATIC)
			metric->state = METRIC_HIDDEN;
	if (!(events->count ? evlist_add_asked(evlist, events, error) : add_defaults(evlist, notices, error)) ||
	    (config->off_cpu && !events_find_wait(&evlist->events, WAIT_EVENT_BLOCKED) &&
	     !evlist_add_named(evlist, "off-cpu", ROLE_ASKED, error)) ||
	    !companions_open_for_asked(evlist, error) ||
	    (config->addresses && !evlist_add_addresses(evlist, !events->count, error)) ||
	    (config->branch_filter && !evlist_add_branches(evlist, config->branch_filter, error)))
		return false;
	if (config->companions)
		companions_add(evlist);
	evlist->config.rate.period = 0; /* for the same reason, events that are picked later do not take it */
	return evlist_settle(evlist, error);
}

bool evlist_lower_rates(struct evlist *evlist)
{
	const uint64_t most = probe_max_frequency();
	bool has_lowered = false;

	vector_for_each(event, &evlist->events) {
		has_lowered |= event->rate.frequency > most;
		event->rate.frequency = MIN(event->rate.frequency, most);
	}
	return has_lowered;
}

void evlist_deinit(struct evlist *evlist)
{
	vector_deinit(&evlist->events);
	vector_deinit(&evlist->metrics);
}
