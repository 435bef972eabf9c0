#include "src/evlist/evlist.h"

#include "events/parse/grammar.h"
#include "events/probe/probe.h"
#include "events/probe/self_test.h"
#include "events/record/raw_stack.h"
#include "events/trace/tracer.h"
#include "src/profile/metrics/cpu_formulas.h"

void evlist_init_empty(struct evlist *evlist, const struct evlist_config *config, const metric_vector *metrics)
{
	*evlist = (struct evlist){ .config = *config };
	vector_append(&evlist->metrics, metrics->items, metrics->count);
	cpu_formulas_define(&evlist->metrics, config->pmus);
	metrics_link(&evlist->metrics);
	vector_for_each(metric, &evlist->metrics)
		if (!config->companions && metric->state == METRIC_AUTOMATIC)
			metric->state = METRIC_HIDDEN;
}

void evlist_copy(const struct evlist *evlist, struct evlist *to)
{
	*to = (struct evlist){
		.config = evlist->config, .tracer = evlist->tracer, .next_id = evlist->next_id, .braces = evlist->braces
	};
	vector_append(&to->events, evlist->events.items, evlist->events.count);
	vector_append(&to->metrics, evlist->metrics.items, evlist->metrics.count);
}

/*
 * The collector keeps up with the default events of so many busy CPUs. Each doubling beyond that halves the rate, which
 * keeps the machine's samples a second, and so the errors of its shares. Primes fall into step with no common timer.
 */
uint64_t evlist_default_frequency(size_t cpu_count)
{
	static const uint64_t frequencies[] = { DEFAULT_FREQUENCY, 499, 251, 127, 61, 31 };
	enum {
		CPUS_AT_FULL_RATE = 256
	};
	size_t halvings = 0;

	while (halvings + 1 < ARRAY_SIZE(frequencies) && cpu_count > (size_t)CPUS_AT_FULL_RATE << halvings)
		halvings++;
	return frequencies[halvings];
}

static bool is_set(struct rate rate)
{
	return rate.frequency || rate.period;
}

/* Chooses an event's rate. -c is meant for the events that the user asked for, so companion events do not take it. */
static struct rate rate_for(const struct evlist *evlist, const struct event *event)
{
	const struct rate common = evlist->config.rate;
	const uint64_t usual_period = *event->tracepoint ? 1 : event->generic ? event->generic->usual_period : 0;

	if (is_set(event->rate))
		return event->rate;
	if (is_set(common) && event->role == ROLE_ASKED && !event_computed(event))
		return common;
	if (usual_period)
		return (struct rate){ .period = usual_period };
	return (struct rate){ .frequency = common.frequency ? common.frequency
		                                            : evlist_default_frequency(evlist->config.cpu_count) };
}

/* Ids are assigned round-robin, so that a removed event's last samples are long gone when another event gets its id. */
bool evlist_add_probed(struct evlist *evlist, struct event event, struct error *error)
{
	for (event.id = evlist->next_id; events_find_id(&evlist->events, event.id);)
		event.id = (event.id + 1) % MAX_EVENTS;
	if (!events_add(&evlist->events, &event, error))
		return false;
	evlist->next_id = (event.id + 1) % MAX_EVENTS;

	/* The kernel lets slots take samples only if it leads no group. */
	vector_for_each(leader, &evlist->events)
		vector_for_each(member, &evlist->events)
			leader->counts_only |=
				leader->encodings->config[0] == SLOTS_CODE && event_is_led_by(member, leader);
	return true;
}

static double busy_rate_of(const struct evlist *evlist, const struct event *event)
{
	const struct encoding *const encoding = event->encodings;
	const double known = encoding->pmu && !event->generic
	                             ? topdown_model_peak_rate(encoding->pmu->topdown, encoding->config[0])
	                             : 0;

	return known > 0 ? known : self_test_rate(event, evlist->config.features);
}

static bool add_tracer(struct evlist *evlist, struct event tracer, struct error *error)
{
	if (tracer_format(&evlist->tracer))
		return FAIL(error, ERROR_USAGE, "a thread can have only one hardware trace. Leave out %s or %s",
		            evlist->tracer.name, tracer.name);
	evlist->tracer = tracer;
	return tracer_prepare(&evlist->tracer, evlist->config.features, error) &&
	       evlist_add_probed(evlist, event_of_trace(SAMPLE_ATTR_NONE), error) &&
	       evlist_add_probed(evlist, event_of_trace(SAMPLE_ATTR_BRANCH), error);
}

static bool add_event(struct evlist *evlist, struct event event, struct error *error)
{
	if (tracer_format(&event))
		return add_tracer(evlist, event, error);
	event.rate = rate_for(evlist, &event);
	event.samples_idle = evlist->config.samples_idle;
	event_for_each_encoding(encoding, &event)
		encoding->avoids_guest = evlist->config.pmus->is_mediated && event_is_on_core(&event) &&
		                         !(event.modifiers.levels & (LEVEL_GUEST | LEVEL_HOST));
	if (!probe_event(&event, evlist->config.features, error))
		return false;
	event.busy_rate = event_is_tuned(&event) ? busy_rate_of(evlist, &event) : 0;
	return evlist_add_probed(evlist, event, error);
}

bool evlist_add_named(struct evlist *evlist, const char *text, enum event_role role, struct error *error)
{
	struct event event;

	if (!event_parse(evlist->config.pmus, text, &event, error))
		return false;
	event.role = role;

	/* Formulas find an auxiliary event by its name, so it may count the same as another. */
	event.is_renamed |= role == ROLE_AUXILIARY;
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

void evlist_remove(struct evlist *evlist, const struct event *event)
{
	vector_splice(&evlist->events, (size_t)(event - evlist->events.items), 1, NULL, 0);
}

/*
 * Frame pointers are cheap enough for all events. Stacks are copied only for waits, system calls, the clock that wall
 * is computed from, and the events given to evlist_add_stacks.
 */
static void apply_stack_mode(struct evlist *evlist)
{
	vector_for_each(event, &evlist->events)
		if (!event->counts_only && !event->is_traced &&
		    (evlist->config.stacks.mode == STACKS_FP || event_is_timed(event)))
			event->stacks = evlist->config.stacks;

	struct event *const wall = events_find_computed(&evlist->events, COMPUTED_WALL),
			    *const clock = events_first_clock(&evlist->events);
	if (wall && clock && evlist->config.stacks.mode != STACKS_NONE)
		wall->stacks = clock->stacks = evlist->config.stacks;
}

void evlist_add_stacks(struct evlist *evlist, uint32_t id)
{
	struct event *const event = events_find_id(&evlist->events, id);

	if (evlist->config.stacks.mode == STACKS_NONE)
		evlist->config.stacks = raw_stack_best_mode();
	if (!event->counts_only && !event->is_traced)
		event->stacks = evlist->config.stacks;
	apply_stack_mode(evlist);
}

void evlist_copy_tops(struct evlist *evlist, bool copies_tops)
{
	evlist->config.copies_tops = copies_tops;
	vector_for_each(event, &evlist->events)
		event->copies_top = copies_tops && event_can_be_filtered(event) && !event_counts_switches(event);
}

void evlist_bind_metrics(struct evlist *evlist)
{
	metrics_bind(&evlist->metrics, evlist->config.pmus, &evlist->events);
}

void evlist_apply_stacks(struct evlist *evlist)
{
	apply_stack_mode(evlist);
	evlist_copy_tops(evlist, evlist->config.copies_tops);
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
