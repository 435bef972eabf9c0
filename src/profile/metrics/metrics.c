#include "src/profile/metrics/metrics.h"

#include <strings.h>

#include "events/parse/grammar.h"
#include "src/base/text.h"
#include "src/base/typo.h"

void metrics_add_builtins(metric_vector *metrics)
{
	struct error ignored;
	size_t fault;

	for (const struct builtin_metric *builtin = builtin_metrics; builtin->name; builtin++) {
		struct metric metric = { .title = builtin->title,
			                 .builtin = builtin,
			                 .state = builtin->on_request ? METRIC_HIDDEN : METRIC_AUTOMATIC };

		text_copy(metric.name, sizeof(metric.name), builtin->name);
		if (expression_parse(&metric.expression, builtin->formula, &fault, &ignored))
			vector_push(metrics, metric);
	}
}

struct metric *metrics_find(const metric_vector *metrics, const char *name)
{
	vector_for_each(metric, metrics)
		if (strcasecmp(metric->name, name) == 0)
			return metric;
	return NULL;
}

static bool parse_definition(const char *text, struct metric *metric, struct error *error)
{
	AUTO_FREE char *copy = estrdup(text);
	char *formula = copy;
	const char *const name = text_trim(strsep(&formula, "="));
	size_t fault;

	if (!*name || !formula || strpbrk(name, "[]"))
		return FAIL(error, ERROR_USAGE,
		            "the metric '%.100s' needs a name. Write NAME=FORMULA, as in "
		            "'fpm=[page-faults]/[cpu-clock]*1e6'",
		            text);
	if (strlen(name) >= METRIC_NAME_SIZE)
		return FAIL(error, ERROR_USAGE, "a metric's name is longer than the limit of %d bytes",
		            METRIC_NAME_SIZE - 1);
	text_copy(metric->name, sizeof(metric->name), name);
	formula = text_trim(formula);
	if (expression_parse(&metric->expression, formula, &fault, error))
		return true;
	error_prefix(error, "the metric '%s' is wrong: ", name);
	typo_point_at(error, text, (size_t)(formula - copy) + fault);
	return false;
}

struct metric *metrics_define(metric_vector *metrics, const char *text, struct error *error)
{
	struct metric metric = { 0 };
	size_t user_defined = 0;

	if (!parse_definition(text, &metric, error))
		return NULL;

	struct metric *const existing = metrics_find(metrics, metric.name);
	if (existing && existing->is_on_command_line &&
	    strcmp(existing->expression.text, metric.expression.text) != 0) {
		error_set(error, ERROR_USAGE, "the metric '%s' is defined twice. Give one of them another name",
		          metric.name);
		return NULL;
	}
	if (existing) {
		metric.state = existing->state == METRIC_ASKED ? METRIC_ASKED : METRIC_AUTOMATIC;
		*existing = metric;
		return existing;
	}
	vector_for_each(other, metrics)
		user_defined += !other->builtin;
	if (user_defined == MAX_USER_METRICS) {
		error_set(error, ERROR_USAGE, "'%s' is one more than the limit of %d metrics", metric.name,
		          MAX_USER_METRICS);
		return NULL;
	}
	vector_push(metrics, metric);
	return &metrics->items[metrics->count - 1];
}

static bool ask_by_name(metric_vector *metrics, const char *name, struct error *error)
{
	struct metric *const metric = metrics_find(metrics, name);
	string_vector names = { 0 };

	if (metric) {
		metric->state = METRIC_ASKED;
		return true;
	}
	vector_for_each(existing, metrics)
		vector_push(&names, estrdup(existing->name));
	error_set(error, ERROR_USAGE, "there is no metric '%.100s'", name);
	typo_suggest(error, name, &names, "Define it as NAME=FORMULA, or take one of");
	string_vector_deinit(&names);
	return false;
}

bool metrics_ask(metric_vector *metrics, const char *text, struct error *error)
{
	string_vector names = { 0 };

	if (strpbrk(text, "=[")) {
		struct metric *const metric = metrics_define(metrics, text, error);

		if (!metric)
			return false;
		metric->state = METRIC_ASKED;
		metric->is_on_command_line = true;
		return true;
	}
	text_split(text, ",\n", &names);

	bool ok = names.count || ask_by_name(metrics, "", error);
	vector_for_each(name, &names)
		ok = ok && ask_by_name(metrics, *name, error);
	string_vector_deinit(&names);
	return ok;
}

bool metric_accepts_event(const struct metric *metric, size_t operand, const struct event *event)
{
	AUTO_FREE char *name = expression_operand(&metric->expression, operand);

	return strcmp(name, "cpu-clock") == 0 ? event_is_clock(event)
	                                      : event->generic && strcmp(event->generic->name, name) == 0;
}

static bool bind_builtin(struct metric *metric, const event_vector *events)
{
	vector_for_each(numerator, events) {
		if (!metric_accepts_event(metric, 0, numerator))
			continue;
		vector_for_each(denominator, events) {
			if (denominator->modifiers.levels != numerator->modifiers.levels ||
			    denominator->only_on != numerator->only_on || !metric_accepts_event(metric, 1, denominator))
				continue;
			metric->builtin = builtin_for_vendor(metric->builtin, numerator->vendor);
			metric->title = metric->builtin->title;
			metric->events[0] = numerator->id;
			metric->events[1] = denominator->id;
			return true;
		}
	}
	return false;
}

static bool bind_user_defined(struct metric *metric, const struct pmus *pmus, const event_vector *events)
{
	for (size_t i = 0; i < metric->expression.operand_count; i++) {
		AUTO_FREE char *name = expression_operand(&metric->expression, i);
		const struct event *const event = events_find(pmus, events, name);

		if (!event)
			return false;
		metric->events[i] = event->id;
	}
	return true;
}

void metrics_bind(metric_vector *metrics, const struct pmus *pmus, const event_vector *events)
{
	vector_for_each(metric, metrics)
		metric->is_bound =
			metric->builtin ? bind_builtin(metric, events) : bind_user_defined(metric, pmus, events);
}

uint64_t metric_events(const struct metric *metric)
{
	uint64_t mask = 0;

	for (size_t i = 0; metric->is_bound && i < metric->expression.operand_count; i++)
		mask |= EVENT_BIT(metric->events[i]);
	return mask;
}
