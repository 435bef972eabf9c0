#include "src/lineup.h"

#include "events/parse/grammar.h"
#include "events/probe/probe.h"
#include "events/probe/self_test.h"
#include "events/record/raw_stack.h"
#include "src/companions.h"
#include "src/extras.h"
#include "src/grouping.h"

static bool is_set(struct rate rate)
{
	return rate.frequency || rate.period;
}

/* A period given with -c is one of the user's own events, so what ptop adds to them does not take it. */
static struct rate rate_for(const struct lineup *lineup, const struct event *event)
{
	const struct rate common = lineup->config.rate;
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
bool lineup_add_probed(struct lineup *lineup, struct event event, struct error *error)
{
	for (event.id = lineup->next_id; events_find_id(&lineup->events, event.id);)
		event.id = (event.id + 1) % MAX_EVENTS;
	if (!events_add(&lineup->events, &event, error))
		return false;
	lineup->next_id = (event.id + 1) % MAX_EVENTS;
	return true;
}

static bool add_event(struct lineup *lineup, struct event event, struct error *error)
{
	event.rate = rate_for(lineup, &event);
	event.samples_idle = lineup->config.samples_idle;
	if (!probe_event(&event, lineup->config.features, error))
		return false;
	event.busy_rate = event_is_tuned(&event) ? self_test_rate(&event, lineup->config.features) : 0;
	return lineup_add_probed(lineup, event, error);
}

bool lineup_add_named(struct lineup *lineup, const char *text, enum event_role role, struct error *error)
{
	struct event event;

	if (!event_parse(lineup->config.pmus, text, &event, error))
		return false;
	event.role = role;
	return add_event(lineup, event, error);
}

bool lineup_add_asked(struct lineup *lineup, const event_vector *events, struct error *error)
{
	const uint32_t braces = lineup->braces;

	lineup->braces += (uint32_t)events->count;
	vector_for_each(asked, events) {
		struct event event = *asked;

		event.braces += event.braces ? braces : 0;
		if (!add_event(lineup, event, error))
			return false;
	}
	return true;
}

void lineup_add_if_sampled(struct lineup *lineup, const char *text, enum event_role role)
{
	struct error ignored;

	if (lineup_add_named(lineup, text, role, &ignored) &&
	    lineup->events.items[lineup->events.count - 1].counts_only)
		lineup->events.count--;
}

/* Returns why they are of no use, and then adds none; else NULL. */
static const char *add_hardware_defaults(struct lineup *lineup)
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
		if (!lineup_add_named(lineup, names[i], ROLE_ASKED, &ignored))
			continue;

		const struct event *const event = &lineup->events.items[lineup->events.count - 1];
		const bool is_in_every_thread = i < 2;
		const enum self_test_outcome outcome = event->counts_only ? SELF_TEST_TAKES_NO_SAMPLES
		                                       : is_in_every_thread
		                                               ? self_test_sample(event, lineup->config.features)
		                                               : SELF_TEST_WORKS;

		lineup->events.count -= outcome != SELF_TEST_WORKS;
		if (!lineup->events.count)
			return troubles[outcome];
	}
	if (lineup->events.count)
		return NULL;
	return lineup->config.pmus->core_count
	               ? "The hardware counters (PMU) do not open: sampling software events. -e cycles tells why."
	               : "No hardware counters (PMU) here: sampling software events. "
	                 "In a virtual machine, enable its virtual PMU to get cycles and misses.";
}

static bool add_defaults(struct lineup *lineup, notice_vector *notices, struct error *error)
{
	static const char *const software[] = { "cpu-clock", "page-faults", "context-switches" };
	const char *const dso_error = add_hardware_defaults(lineup);

	if (!dso_error)
		return true;
	notices_add(notices, NOTICE_NO_PMU, "%s", dso_error);
	if (!lineup_add_named(lineup, software[0], ROLE_ASKED, error))
		return false;
	for (size_t i = 1; i < ARRAY_SIZE(software); i++)
		lineup_add_if_sampled(lineup, software[i], ROLE_ASKED);
	return true;
}

/* Frame pointers are cheap enough for all events. Copies are for waits, and for those that have been chosen. */
static void spread_stacks(struct lineup *lineup)
{
	vector_for_each(event, &lineup->events)
		if (!event->counts_only && (lineup->config.stacks.mode == STACKS_FP || event_is_wait(event)))
			event->stacks = lineup->config.stacks;
}

void lineup_add_stacks(struct lineup *lineup, uint32_t id)
{
	struct event *const event = events_find_id(&lineup->events, id);

	if (lineup->config.stacks.mode == STACKS_NONE)
		lineup->config.stacks = raw_stack_best_mode();
	if (!event->counts_only)
		event->stacks = lineup->config.stacks;
	spread_stacks(lineup);
}

bool lineup_settle(struct lineup *lineup, struct error *error)
{
	spread_stacks(lineup);
	metrics_bind(&lineup->metrics, lineup->config.pmus, &lineup->events);
	return grouping_arrange(&lineup->events, &lineup->metrics, lineup->config.features, error);
}

bool lineup_init(struct lineup *lineup, const struct lineup_config *config, const event_vector *events,
                 const metric_vector *metrics, notice_vector *notices, struct error *error)
{
	*lineup = (struct lineup){ .config = *config };
	vector_append(&lineup->metrics, metrics->items, metrics->count);
	vector_for_each(metric, &lineup->metrics)
		if (!config->companions && metric->state == METRIC_AUTOMATIC)
			metric->state = METRIC_HIDDEN;
	if (!(events->count ? lineup_add_asked(lineup, events, error) : add_defaults(lineup, notices, error)) ||
	    (config->off_cpu && !events_find_wait(&lineup->events, WAIT_EVENT_BLOCKED) &&
	     !lineup_add_named(lineup, "off-cpu", ROLE_ASKED, error)) ||
	    !companions_open_for_asked(lineup, error) ||
	    (config->addresses && !extras_add_addresses(lineup, !events->count, error)) ||
	    (config->branch_filter && !extras_add_branches(lineup, config->branch_filter, error)))
		return false;
	if (config->companions)
		companions_add(lineup);
	lineup->config.rate.period = 0; /* for the same reason, events that are picked later do not take it */
	return lineup_settle(lineup, error);
}

bool lineup_lower_rates(struct lineup *lineup)
{
	const uint64_t most = probe_max_frequency();
	bool has_lowered = false;

	vector_for_each(event, &lineup->events) {
		has_lowered |= event->rate.frequency > most;
		event->rate.frequency = MIN(event->rate.frequency, most);
	}
	return has_lowered;
}

void lineup_deinit(struct lineup *lineup)
{
	vector_deinit(&lineup->events);
	vector_deinit(&lineup->metrics);
}
