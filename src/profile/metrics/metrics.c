#include "src/profile/metrics/metrics.h"

#include <strings.h>

#include "events/parse/grammar.h"
#include "src/base/text.h"
#include "src/base/typo.h"

static struct metric *add(metric_vector *metrics, const char *name, enum metric_kind kind, const char *title)
{
	vector_push(metrics,
	            (struct metric){
			    .kind = kind, .title = title, .state = METRIC_HIDDEN, .expression.is_undefined = true });

	struct metric *const metric = &metrics->items[metrics->count - 1];
	text_copy(metric->name, sizeof(metric->name), name);
	return metric;
}

static const char *find_formula(const void *metrics, const char *name)
{
	const struct metric *const metric = metrics_find(metrics, name);

	return metric ? metric->formula : NULL;
}

static void link_one(const metric_vector *metrics, struct metric *metric)
{
	struct error ignored;
	size_t fault;

	if (!*metric->formula ||
	    !expression_parse(&metric->expression, metric->formula, &(struct formula_scope){ find_formula, metrics },
	                      &fault, &ignored)) {
		metric->expression.is_undefined = true;
		metric->expression.operand_count = metric->expression.step_count = 0;
	}
}

void metrics_link(metric_vector *metrics)
{
	vector_for_each(metric, metrics)
		if (!metric->builtin)
			link_one(metrics, metric);
}

void metrics_add_builtins(metric_vector *metrics)
{
	static const char *const constants[] = { "#slots", "#smt_on", "#num_cpus_online" };

	for (const struct builtin_metric *builtin = builtin_metrics; builtin->name; builtin++) {
		struct metric *const metric = add(metrics, builtin->name, METRIC_RATIO, builtin->title);

		metric->builtin = builtin;
		metric->state = builtin->on_request ? METRIC_HIDDEN : METRIC_AUTOMATIC;
		text_copy(metric->formula, sizeof(metric->formula), builtin->formula);
		link_one(metrics, metric);
	}
	for (enum topdown_category category = 0; category < TOPDOWN_CATEGORIES; category++)
		add(metrics, topdown_infos[category].name, METRIC_TOPDOWN, topdown_infos[category].title)->category =
			category;
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		add(metrics, constants[i], METRIC_CONSTANT, NULL);
}

static size_t count_of_kind(const metric_vector *metrics, enum metric_kind kind)
{
	size_t count = 0;

	vector_for_each(metric, metrics)
		count += metric->kind == kind;
	return count;
}

struct metric *metrics_set_cpu_formula(metric_vector *metrics, const char *name, const char *formula)
{
	const enum topdown_category category = topdown_category_find(name, strcspn(name, "."));
	struct metric *metric = metrics_find(metrics, name);

	if (!metric && category < TOPDOWN_CATEGORIES && strlen(name) < METRIC_NAME_SIZE &&
	    count_of_kind(metrics, METRIC_TOPDOWN) < (size_t)(1 + MAX_CORE_TYPES) * TOPDOWN_CATEGORIES) {
		metric = add(metrics, name, METRIC_TOPDOWN, NULL);
		metric->category = category;
	}
	if (!metric || !metric_is_of_cpu(metric))
		return NULL;
	text_copy(metric->formula, sizeof(metric->formula), formula);
	link_one(metrics, metric);
	return metric;
}

void metrics_set_topdown_level(metric_vector *metrics, uint32_t level)
{
	vector_for_each(metric, metrics)
		if (metric->kind == METRIC_TOPDOWN)
			metric->state = *metric->formula && topdown_level_of(metric->category) <= level ? METRIC_ASKED
			                                                                                : METRIC_HIDDEN;
}

uint32_t metrics_defined_topdown_level(const metric_vector *metrics)
{
	uint32_t level = 0;

	vector_for_each(metric, metrics)
		if (metric->kind == METRIC_TOPDOWN && *metric->formula)
			level = MAX(level, topdown_level_of(metric->category));
	return level;
}

/* Nothing but the whole analysis asks for the slots. */
uint32_t metrics_shown_topdown_level(const metric_vector *metrics)
{
	uint32_t level = 0;
	bool has_slots = false;

	vector_for_each(metric, metrics) {
		if (metric->kind != METRIC_TOPDOWN || metric->state != METRIC_ASKED)
			continue;
		level = MAX(level, topdown_level_of(metric->category));
		has_slots |= metric->category == TOPDOWN_SLOTS;
	}
	return has_slots ? level : 0;
}

bool metrics_hide(metric_vector *metrics, const char *name, struct error *error)
{
	const uint32_t level = topdown_level_find(name);
	struct metric *const metric = metrics_find(metrics, name);

	if (!metric && !level)
		return FAIL(error, ERROR_USAGE, "there is no metric '%s'", name);
	if (!metric)
		metrics_set_topdown_level(metrics, level - 1);
	else if (metric->kind == METRIC_TOPDOWN && metrics_shown_topdown_level(metrics))
		metrics_set_topdown_level(metrics, topdown_level_of(metric->category) - 1);
	else
		metric->state = METRIC_HIDDEN;
	return true;
}

struct metric *metrics_find(const metric_vector *metrics, const char *name)
{
	vector_for_each(metric, metrics)
		if (strcasecmp(metric->name, name) == 0)
			return metric;
	return NULL;
}

/* The metrics that a new one may name. Its own name already stands for its new formula. */
struct definition {
	const metric_vector *metrics;
	const struct metric *metric;
};

static const char *find_new_formula(const void *context, const char *name)
{
	const struct definition *const definition = context;

	return strcasecmp(name, definition->metric->name) == 0 ? definition->metric->formula
	                                                       : find_formula(definition->metrics, name);
}

static bool parse_definition(const metric_vector *metrics, const char *text, struct metric *metric, struct error *error)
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
	text_copy(metric->formula, sizeof(metric->formula), formula);
	if (expression_parse(&metric->expression, formula,
	                     &(struct formula_scope){ find_new_formula, &(struct definition){ metrics, metric } },
	                     &fault, error))
		return true;
	error_prefix(error, "the metric '%s' is wrong: ", name);
	typo_point_at(error, text, (size_t)(formula - copy) + fault);
	return false;
}

static struct metric *put(metric_vector *metrics, struct metric metric, struct error *error)
{
	struct metric *const existing = metrics_find(metrics, metric.name);

	if (existing && existing->is_on_command_line && strcmp(existing->formula, metric.formula) != 0) {
		error_set(error, ERROR_USAGE, "the metric '%s' is defined twice. Give one of them another name",
		          metric.name);
		return NULL;
	}
	if (existing) {
		metric.state = existing->state == METRIC_ASKED ? METRIC_ASKED : METRIC_AUTOMATIC;
		*existing = metric;
		return existing;
	}
	if (count_of_kind(metrics, METRIC_OF_USER) >= MAX_USER_METRICS) {
		error_set(error, ERROR_USAGE, "'%s' is one more than the limit of %d metrics", metric.name,
		          MAX_USER_METRICS);
		return NULL;
	}
	vector_push(metrics, metric);
	return &metrics->items[metrics->count - 1];
}

struct metric *metrics_define(metric_vector *metrics, const char *text, struct error *error)
{
	struct metric metric = { 0 };

	return parse_definition(metrics, text, &metric, error) ? put(metrics, metric, error) : NULL;
}

struct metric *metrics_restore(metric_vector *metrics, const char *name, const char *formula)
{
	struct metric metric = { .expression.is_undefined = true };
	struct error ignored;

	text_copy(metric.name, sizeof(metric.name), name);
	text_copy(metric.formula, sizeof(metric.formula), formula);
	return *name && *formula ? put(metrics, metric, &ignored) : NULL;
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
	const char *const name = expression_operand(&metric->expression, operand);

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

/* Top-down analysis opens its events under its own names. */
static bool bind_by_name(struct metric *metric, const struct pmus *pmus, const event_vector *events)
{
	for (size_t i = 0; i < metric->expression.operand_count; i++) {
		const char *const name = expression_operand(&metric->expression, i);
		const struct event *const event =
			metric_is_of_cpu(metric) ? events_find_name(events, name) : events_find(pmus, events, name);

		if (!event)
			return false;
		metric->events[i] = event->id;
	}
	return !metric->expression.is_undefined;
}

void metrics_bind(metric_vector *metrics, const struct pmus *pmus, const event_vector *events)
{
	metrics_link(metrics);
	vector_for_each(metric, metrics)
		metric->is_bound = metric->builtin ? bind_builtin(metric, events) : bind_by_name(metric, pmus, events);
}

uint64_t metric_events(const struct metric *metric)
{
	uint64_t mask = 0;

	for (size_t i = 0; metric->is_bound && i < metric->expression.operand_count; i++)
		mask |= EVENT_BIT(metric->events[i]);
	return mask;
}
