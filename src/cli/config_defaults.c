#include "src/cli/config_defaults.h"

#include <strings.h>

#include "events/parse/grammar.h"
#include "src/base/text.h"
#include "src/base/typo.h"
#include "src/cli/option_table.h"

static bool spec_matches(const struct option_spec *spec, const char *key)
{
	if (*key == '-')
		return spec->argp.key && key[1] == spec->argp.key && !key[2];
	return strcasecmp(key, spec->argp.name) == 0 || (spec->alias && strcasecmp(key, spec->alias) == 0);
}

static const struct option_spec *find_spec(const char *key, struct error *error)
{
	const struct option_spec *found = NULL;
	string_vector keys = { 0 };

	for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++) {
		if (spec->apply && spec_matches(spec, key))
			found = spec;
		if (spec->setting)
			vector_push(&keys, estrdup(spec->argp.name));
	}
	if (found && !found->setting) {
		error_set(error, ERROR_USAGE, "--%s is for the command line alone", found->argp.name);
	} else if (!found) {
		error_set(error, ERROR_USAGE, "there is no setting '%.60s'", key);
		typo_suggest(error, key, &keys, "A metric is written: metric NAME = FORMULA. The settings are");
	}
	string_vector_deinit(&keys);
	return found && found->setting ? found : NULL;
}

static bool is_any(const char *value, const char *a, const char *b, const char *c, const char *d)
{
	return !strcasecmp(value, a) || !strcasecmp(value, b) || !strcasecmp(value, c) || !strcasecmp(value, d);
}

static bool apply_value(const struct option_spec *spec, const char *value, struct options *options, struct error *error)
{
	if (spec->argp.arg || !*value || is_any(value, "yes", "true", "on", "1"))
		return spec->apply(options, value, error);
	return is_any(value, "no", "false", "off", "0") ||
	       FAIL(error, ERROR_USAGE, "%s takes yes or no, not '%.60s'", spec->argp.name, value);
}

/*
 * Unlike --metric, a definition in the file opens no events. The metric appears when its events are open, or when it is
 * asked for by name.
 */
static bool define_metric(struct options *options, const struct config_line *line, struct error *error)
{
	AUTO_FREE char *copy = estrdup(line->value);
	char *formula = copy;
	const char *const name = config_file_unquote(strsep(&formula, "="));
	AUTO_FREE char *text = formula ? easprintf("%s = %s", name, config_file_unquote(formula)) : estrdup(name);
	struct metric *const metric = metrics_define(&options->metrics, text, error);

	if (metric)
		metric->line = line->number;
	return metric;
}

/*
 * A line that the command line overrides is applied to the scratch options `overridden`. So its syntax is still
 * checked, while errors that depend on the machine are ignored.
 */
static bool apply_line(struct options *options, struct options *overridden, const struct config_line *line,
                       uint32_t given, struct error *error)
{
	const struct option_spec *const spec = find_spec(line->key, error);

	if (!spec)
		return false;
	if (spec->setting == SETTING_METRICS && strpbrk(line->value, "=["))
		return define_metric(options, line, error) && define_metric(overridden, line, error);
	if (given & BIT(spec->setting))
		return apply_value(spec, line->value, overridden, error) || error->kind == ERROR_SYSTEM;
	if (spec->setting == SETTING_EVENTS && !options->events_line)
		options->events_line = line->number;
	if (spec->setting == SETTING_METRICS && !options->metrics_line)
		options->metrics_line = line->number;
	return apply_value(spec, line->value, options, error) && options_check_together(options, error);
}

bool config_apply(struct options *options, uint32_t given, struct error *error)
{
	struct options overridden;
	bool ok = true;

	if (given & BIT(SETTING_COMPANIONS))
		given |= BIT(SETTING_METRICS) | BIT(SETTING_TOPDOWN);

	/*
	 * The file's order refers to the file's events, metrics and row keys, so overriding any of those overrides the
	 * order too.
	 */
	if (given & (BIT(SETTING_EVENTS) | BIT(SETTING_METRICS) | BIT(SETTING_KEYS)))
		given |= BIT(SETTING_ORDER);
	options_init(&overridden, options->pmus);
	vector_for_each(line, &options->config.lines) {
		if (ok && !(ok = apply_line(options, &overridden, line, given, error)))
			config_file_locate_error(&options->config, line->number, error);
		if (options->order && !options->order_line)
			options->order_line = line->number;
	}
	vector_for_each(event, &overridden.events)
		vector_push(&options->overridden_events, estrdup(event->name));
	options_deinit(&overridden);
	return ok;
}

bool config_check_metrics(const struct options *options, struct error *error)
{
	struct event event;

	vector_for_each(metric, &options->metrics) {
		for (size_t i = 0; metric->line && i < metric->expression.operand_count; i++) {
			const char *const name = expression_operand(&metric->expression, i);

			if (events_find_name(&options->events, name) || text_find(&options->overridden_events, name) ||
			    event_parse(options->pmus, name, &event, error) || error->kind == ERROR_SYSTEM)
				continue;
			config_file_locate_error(&options->config, metric->line, error);
			return false;
		}
	}
	return true;
}
