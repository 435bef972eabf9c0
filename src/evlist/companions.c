#include "src/evlist/companions.h"

#include "events/parse/grammar.h"
#include "src/base/text.h"
#include "src/profile/metrics/cpu_formulas.h"

/*
 * Returns the name of a generic event with the privilege levels, core type and frequency of `model`, which may be NULL.
 * The caller frees it.
 */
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

/*
 * Finds an event of the evlist that is an operand of a built-in metric, and sets `operand` to its position. The event
 * for the other operand is then added with matching modifiers.
 */
static const struct event *find_operand_event(const struct evlist *evlist, const struct metric *metric, size_t *operand)
{
	for (*operand = 0; *operand < 2; ++*operand)
		vector_for_each(event, &evlist->events)
			if (metric_accepts_event(metric, *operand, event) &&
			    (event_is_on_core(event) ? !event->only_on || !strstr(metric->formula, "cpu-clock")
			                             : !event->modifiers.levels))
				return event;
	return NULL;
}

static bool refuse_undefined(const struct evlist *evlist, const struct metric *metric, struct error *error)
{
	if (cpu_formulas_check_topdown(evlist->config.pmus, error))
		return FAIL(
			error, ERROR_SYSTEM,
			"the metric '%s' %s no formula on this CPU. See what there is with: %s --list-events metric",
			metric->name, *metric->formula ? "names one that has" : "has", OWN_NAME);
	error_prefix(error, "the metric '%s' depends on the CPU: ", metric->name);
	return false;
}

bool companions_add_for_metric(struct evlist *evlist, const struct metric *metric, struct error *error)
{
	size_t operand = SIZE_MAX;
	const struct event *const found = metric->builtin ? find_operand_event(evlist, metric, &operand) : NULL;
	const struct event model = found ? *found : (struct event){ 0 };
	const bool is_topdown = metric->kind == METRIC_TOPDOWN;

	if (metric->expression.is_undefined)
		return refuse_undefined(evlist, metric, error);
	for (size_t i = 0; i < metric->expression.operand_count; i++) {
		AUTO_FREE char *text = spell_like(expression_operand(&metric->expression, i), found ? &model : NULL);

		if ((found && i == operand) || (is_topdown ? events_find_name(&evlist->events, text)
		                                           : events_find(evlist->config.pmus, &evlist->events, text)))
			continue;
		if (evlist_add_named(evlist, text, is_topdown ? ROLE_AUXILIARY : ROLE_FOR_METRIC, error))
			continue;
		if (is_topdown)
			error_prefix(error, "top-down analysis needs an event: ");
		else
			error_prefix(error, "the metric '%s' needs an event: ", metric->name);
		return false;
	}
	return true;
}

bool companions_ask_for_topdown(struct evlist *evlist, uint32_t level, struct error *error)
{
	if (!cpu_formulas_check_topdown(evlist->config.pmus, error))
		return false;
	for (enum topdown_category category = 0; category < TOPDOWN_FIRST_OF_LEVEL_2; category++)
		if (metrics_find(&evlist->metrics, topdown_infos[category].name)->kind != METRIC_TOPDOWN)
			return FAIL(error, ERROR_USAGE,
			            "top-down analysis has a metric '%s' of its own. Give yours another name",
			            topdown_infos[category].name);
	metrics_set_topdown_level(&evlist->metrics, level);
	return true;
}

bool companions_add_for_asked_metrics(struct evlist *evlist, struct error *error)
{
	evlist_bind_metrics(evlist);
	vector_for_each(metric, &evlist->metrics) {
		if (metric->state != METRIC_ASKED || metric->is_bound)
			continue;
		if (!companions_add_for_metric(evlist, metric, error))
			return false;
		evlist_bind_metrics(evlist);
	}
	return true;
}

const struct event *companions_sole_hardware_event(const event_vector *events)
{
	const struct event *sole = NULL;
	size_t count = 0;

	vector_for_each(event, events)
		if (event_is_on_core(event) && !event->counts_only && !count++)
			sole = event;
	return count == 1 ? sole : NULL;
}

static bool has_ratio(const struct evlist *evlist, uint32_t id)
{
	vector_for_each(metric, &evlist->metrics)
		if (metric->is_bound && metric_events(metric) & EVENT_BIT(id))
			return true;
	return false;
}

void companions_add_denominator(struct evlist *evlist, struct event sole)
{
	const size_t before = evlist->events.count;
	const struct metric *ratio = NULL;
	struct error ignored;

	vector_for_each(metric, &evlist->metrics)
		if (!ratio && metric->builtin && metric_accepts_event(metric, 0, &sole))
			ratio = metric;

	AUTO_FREE char *text = spell_like(ratio ? expression_operand(&ratio->expression, 1) : "instructions", &sole);

	evlist_add_if_sampled(evlist, text, ROLE_COMPANION);
	evlist_bind_metrics(evlist);
	if (evlist->events.count == before || has_ratio(evlist, sole.id))
		return;

	AUTO_FREE char *definition = easprintf("per-ki=[%s]/[%s]*1000", sole.name, evlist->events.items[before].name);
	const struct metric *const known = metrics_find(&evlist->metrics, "per-ki");
	const bool is_user_defined = known && !known->title;
	struct metric *const made = is_user_defined ? NULL : metrics_define(&evlist->metrics, definition, &ignored);

	if (made)
		made->title = "Per ki";
}

void companions_add_cpu_wait(struct evlist *evlist)
{
	if (events_find_computed(&evlist->events, COMPUTED_OFF_CPU) &&
	    !events_find_computed(&evlist->events, COMPUTED_CPU_WAIT))
		evlist_add_if_sampled(evlist, "cpu-wait", ROLE_COMPANION);
}

bool companions_add_for_wall(struct evlist *evlist, struct error *error)
{
	return !events_find_computed(&evlist->events, COMPUTED_WALL) || events_first_clock(&evlist->events) ||
	       evlist_add_named(evlist, "cpu-clock", ROLE_COMPANION, error);
}

void companions_add(struct evlist *evlist)
{
	const struct event *const sole = companions_sole_hardware_event(&evlist->events);
	bool has_clock = false;

	if (sole)
		companions_add_denominator(evlist, *sole);
	vector_for_each(event, &evlist->events)
		has_clock |= event_is_clock(event);
	if (!has_clock)
		evlist_add_if_sampled(evlist, "cpu-clock", ROLE_COMPANION);
	companions_add_cpu_wait(evlist);
}
