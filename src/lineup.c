#include "src/lineup.h"

#include "events/grammar.h"
#include "events/probe.h"
#include "src/base/text.h"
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
	if (is_set(common) && event->role == ROLE_ASKED)
		return common;
	if (usual_period)
		return (struct rate){ .period = usual_period };
	return (struct rate){ .frequency = common.frequency ? common.frequency : DEFAULT_FREQUENCY };
}

/* Ids go round, so that a removed event's last samples are long gone when another gets its id. */
static bool add_event(struct lineup *lineup, struct event event, struct error *error)
{
	event.rate = rate_for(lineup, &event);
	for (event.id = lineup->next_id; events_find_id(&lineup->events, event.id);)
		event.id = (event.id + 1) % MAX_EVENTS;
	if (!probe_event(&event, lineup->config.features, error) || !events_add(&lineup->events, &event, error))
		return false;
	lineup->next_id = (event.id + 1) % MAX_EVENTS;
	return true;
}

static bool add_named(struct lineup *lineup, const char *text, enum event_role role, struct error *error)
{
	struct event event;

	if (!event_parse(lineup->config.pmus, text, &event, error))
		return false;
	event.role = role;
	return add_event(lineup, event, error);
}

static bool add_asked(struct lineup *lineup, const event_vector *events, struct error *error)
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

/* One that can only be counted would fill no column. */
static void add_if_sampled(struct lineup *lineup, const char *text, enum event_role role)
{
	struct error ignored;

	if (add_named(lineup, text, role, &ignored) && lineup->events.items[lineup->events.count - 1].counts_only)
		lineup->events.count--;
}

static bool add_defaults(struct lineup *lineup, notice_vector *notices, struct error *error)
{
	static const char *const hardware[] = { "cycles", "instructions", "cache-misses", "branch-misses" };
	static const char *const software[] = { "cpu-clock", "page-faults", "context-switches" };

	for (size_t i = 0; i < ARRAY_SIZE(hardware); i++)
		add_if_sampled(lineup, hardware[i], ROLE_ASKED);
	if (lineup->events.count)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(software); i++)
		add_if_sampled(lineup, software[i], ROLE_ASKED);
	notices_add(notices, NOTICE_NO_PMU,
	            "No hardware counters (PMU) here: sampling software events. "
	            "In a virtual machine, enable its virtual PMU to get cycles and misses.");
	return lineup->events.count ||
	       FAIL(error, ERROR_SYSTEM, "the kernel refuses every default event. See why with -e cpu-clock");
}

/* A generic event with the levels, the type of core and the frequency of another, which may be NULL. To free. */
static char *spell_like(const char *name, const struct event *model)
{
	char modifiers[16] = "", rate[32] = "";

	if (!model)
		return estrdup(name);
	modifiers_append(&(struct modifiers){ .levels = model->modifiers.levels }, modifiers, sizeof(modifiers));
	if (model->asked_rate.frequency && !generic_find(name, NULL)->usual_period)
		text_append(rate, sizeof(rate), "@f%llu", (unsigned long long)model->asked_rate.frequency);
	return model->only_on ? easprintf("%s/%s/%s%s", model->only_on->name, name, modifiers, rate)
	                      : easprintf("%s:%s%s", name, modifiers, rate);
}

/* An open event that a built-in metric takes, and as which operand. Its other one is opened to match. */
static const struct event *find_half(const struct lineup *lineup, const struct metric *metric, size_t *operand)
{
	for (*operand = 0; *operand < 2; ++*operand)
		vector_for_each(event, &lineup->events)
			if (metric_takes(metric, *operand, event) &&
			    (event_is_on_core(event) ? !event->only_on || !strstr(metric->expression.text, "cpu-clock")
			                             : !event->modifiers.levels))
				return event;
	return NULL;
}

static bool open_for(struct lineup *lineup, const struct metric *metric, struct error *error)
{
	size_t half = SIZE_MAX;
	const struct event *const found = metric->builtin ? find_half(lineup, metric, &half) : NULL;
	const struct event model = found ? *found : (struct event){ 0 };

	for (size_t i = 0; i < metric->expression.operand_count; i++) {
		AUTO_FREE char *name = expression_operand(&metric->expression, i);
		AUTO_FREE char *text = spell_like(name, found ? &model : NULL);

		if ((found && i == half) || events_find(lineup->config.pmus, &lineup->events, text))
			continue;
		if (!add_named(lineup, text, ROLE_FOR_METRIC, error)) {
			error_prefix(error, "the metric '%s' needs an event: ", metric->name);
			return false;
		}
	}
	return true;
}

static void bind(struct lineup *lineup)
{
	metrics_bind(&lineup->metrics, lineup->config.pmus, &lineup->events);
}

static bool open_for_asked_metrics(struct lineup *lineup, struct error *error)
{
	bind(lineup);
	vector_for_each(metric, &lineup->metrics) {
		if (metric->state != METRIC_ASKED || metric->is_bound)
			continue;
		if (!open_for(lineup, metric, error))
			return false;
		bind(lineup);
	}
	return true;
}

static const struct event *find_lone_hardware(const event_vector *events)
{
	const struct event *lone = NULL;
	size_t count = 0;

	vector_for_each(event, events)
		if (event_is_on_core(event) && !event->counts_only && !count++)
			lone = event;
	return count == 1 ? lone : NULL;
}

static bool has_ratio(const struct lineup *lineup, uint32_t id)
{
	vector_for_each(metric, &lineup->metrics)
		if (metric->is_bound && metric_events(metric) & EVENT_BIT(id))
			return true;
	return false;
}

/* That of its first built-in ratio, or else instructions, and then a ratio is made for it. */
static void add_denominator(struct lineup *lineup, struct event lone)
{
	const size_t before = lineup->events.count;
	const struct metric *ratio = NULL;
	struct error ignored;

	vector_for_each(metric, &lineup->metrics)
		if (!ratio && metric->builtin && metric_takes(metric, 0, &lone))
			ratio = metric;

	AUTO_FREE char *name = ratio ? expression_operand(&ratio->expression, 1) : estrdup("instructions");
	AUTO_FREE char *text = spell_like(name, &lone);

	add_if_sampled(lineup, text, ROLE_COMPANION);
	bind(lineup);
	if (lineup->events.count == before || has_ratio(lineup, lone.id))
		return;

	AUTO_FREE char *definition = easprintf("per-ki=[%s]/[%s]*1000", lone.name, lineup->events.items[before].name);
	struct metric *const made = metrics_find(&lineup->metrics, "per-ki")
	                                    ? NULL
	                                    : metrics_define(&lineup->metrics, definition, &ignored);

	if (made)
		made->title = "Per ki";
}

static void add_companions(struct lineup *lineup)
{
	const struct event *const lone = find_lone_hardware(&lineup->events);
	bool has_clock = false;

	if (lone)
		add_denominator(lineup, *lone);
	vector_for_each(event, &lineup->events)
		has_clock |= event_is_clock(event);
	if (!has_clock)
		add_if_sampled(lineup, "cpu-clock", ROLE_COMPANION);
}

static bool settle(struct lineup *lineup, struct error *error)
{
	bind(lineup);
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
	if (!(events->count ? add_asked(lineup, events, error) : add_defaults(lineup, notices, error)) ||
	    !open_for_asked_metrics(lineup, error))
		return false;
	if (config->companions)
		add_companions(lineup);
	lineup->config.rate.period = 0; /* for the same reason, events that are picked later do not take it */
	return settle(lineup, error);
}

void lineup_deinit(struct lineup *lineup)
{
	vector_deinit(&lineup->events);
	vector_deinit(&lineup->metrics);
}

static bool add_events(struct lineup *lineup, const char *text, struct error *error)
{
	event_vector events = { 0 };
	const bool ok = events_parse(lineup->config.pmus, text, &events, error) && add_asked(lineup, &events, error);
	const struct event *const lone = find_lone_hardware(&lineup->events);

	if (ok && lone && lineup->config.companions && events_find_name(&events, lone->name))
		add_denominator(lineup, *lone);
	vector_deinit(&events);
	return ok;
}

/* Metrics that need it go with it. */
static bool remove_event(struct lineup *lineup, const char *name, struct error *error)
{
	const struct event *const event = events_find_name(&lineup->events, name);

	if (!event)
		return FAIL(error, ERROR_USAGE, "%s is not being measured", name);
	if (lineup->events.count == 1)
		return FAIL(error, ERROR_USAGE, "%s is the only event. Add another first", name);
	vector_for_each(metric, &lineup->metrics)
		if (metric->state == METRIC_ASKED && metric_events(metric) & EVENT_BIT(event->id))
			metric->state = METRIC_AUTOMATIC;
	vector_splice(&lineup->events, (size_t)(event - lineup->events.items), 1, NULL, 0);
	return true;
}

/* Events that were opened for it alone go with it, but a clock stays for CPU%. */
static bool hide_metric(struct lineup *lineup, const char *name, struct error *error)
{
	struct metric *const hidden = metrics_find(&lineup->metrics, name);

	if (!hidden)
		return FAIL(error, ERROR_USAGE, "there is no metric '%s'", name);

	uint64_t unneeded = metric_events(hidden);
	hidden->state = METRIC_HIDDEN;
	vector_for_each(metric, &lineup->metrics)
		if (metric->state == METRIC_ASKED)
			unneeded &= ~metric_events(metric);
	for (size_t i = lineup->events.count; i-- && lineup->events.count > 1;) {
		const struct event *const event = &lineup->events.items[i];

		if (unneeded & EVENT_BIT(event->id) && event->role == ROLE_FOR_METRIC && !event_is_clock(event))
			vector_splice(&lineup->events, i, 1, NULL, 0);
	}
	return true;
}

static bool show_metric(struct lineup *lineup, const char *text, struct error *error)
{
	vector_for_each(metric, &lineup->metrics)
		metric->is_on_command_line = false;
	return metrics_ask(&lineup->metrics, text, error) && open_for_asked_metrics(lineup, error);
}

static void copy(const struct lineup *lineup, struct lineup *to)
{
	*to = (struct lineup){ .config = lineup->config, .next_id = lineup->next_id, .braces = lineup->braces };
	vector_append(&to->events, lineup->events.items, lineup->events.count);
	vector_append(&to->metrics, lineup->metrics.items, lineup->metrics.count);
}

bool lineup_edit(const struct lineup *lineup, const struct edit *edit, struct lineup *edited, struct error *error)
{
	static bool (*const edits[])(struct lineup *, const char *, struct error *) = {
		[EDIT_ADD_EVENTS] = add_events,
		[EDIT_REMOVE_EVENT] = remove_event,
		[EDIT_SHOW_METRIC] = show_metric,
		[EDIT_HIDE_METRIC] = hide_metric,
	};

	copy(lineup, edited);
	return edits[edit->kind](edited, edit->text, error) && settle(edited, error);
}

bool lineup_has_same_events(const struct lineup *a, const struct lineup *b)
{
	return events_mask(&a->events) == events_mask(&b->events);
}

static bool is_possible(const struct lineup *lineup, const struct metric *metric)
{
	struct lineup trial = { .config = lineup->config, .next_id = lineup->next_id };
	struct error ignored;

	vector_append(&trial.events, lineup->events.items, lineup->events.count);

	const bool possible = metric->is_bound || open_for(&trial, metric, &ignored);
	lineup_deinit(&trial);
	return possible;
}

struct choices *lineup_choices(const struct lineup *lineup)
{
	struct choices *const choices = ecalloc(1, sizeof(*choices));

	choices->catalog = catalog_create(lineup->config.pmus, lineup->config.features);
	vector_for_each(metric, &lineup->metrics)
		vector_push(&choices->metrics, (struct metric_choice){
						       .name = estrdup(metric->name),
						       .formula = estrdup(metric->expression.text),
						       .help = metric->builtin ? metric->builtin->help : NULL,
						       .is_possible = is_possible(lineup, metric),
					       });
	return choices;
}
