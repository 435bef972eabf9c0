#include "src/cli/sort_option.h"

#include <strings.h>

#include "events/parse/grammar.h"
#include "src/base/typo.h"

#define DELTA "delta"

static bool order_by_metric(const event_vector *events, const struct metric *metric, const struct query *query,
                            struct error *error)
{
	vector_for_each(event, events)
		if (event->counts_only && metric_events(metric) & EVENT_BIT(event->id))
			return FAIL(error, ERROR_USAGE,
			            "--order names '%s', which has no value for rows: %s only counts", metric->name,
			            event->name);
	return metric_is_for_code(metric) || !(query_needed_keys(query) & KEYS_CODE) ||
	       FAIL(error, ERROR_USAGE, "--order names '%s', which means nothing by code. Add -s thread or -s process",
	            metric->name);
}

static bool refuse_unknown(const char *name, const event_vector *events, const metric_vector *metrics,
                           struct error *error)
{
	string_vector names = { 0 };

	vector_for_each(open, events)
		vector_push(&names, estrdup(open->name));
	vector_for_each(shown, metrics)
		if (metric_is_shown(shown))
			vector_push(&names, estrdup(shown->name));
	error_set(error, ERROR_USAGE, "--order names '%.100s', which is not being measured", name);
	typo_suggest(error, name, &names, "Add it with -e or --metric, or order by one of");
	string_vector_deinit(&names);
	return false;
}

/* Returns TIMING_FIGURES if there is none of this name. */
static enum timing_figure find_timing_figure(const char *name)
{
	static const char *const names[TIMING_FIGURES] = { "count", "errors", "time", "mean", "p99", "max" };
	enum timing_figure figure = 0;

	while (figure < TIMING_FIGURES && strcasecmp(name, names[figure]) != 0)
		figure++;
	return figure;
}

static bool resolve_order(const struct options *options, const event_vector *events, const metric_vector *metrics,
                          struct query *query, struct error *error)
{
	const bool is_delta = strncasecmp(options->order, DELTA ":", strlen(DELTA ":")) == 0;
	const char *const name = options->order + (is_delta ? strlen(DELTA ":") : 0);
	const struct metric *const metric = events_find_name(events, name) ? NULL : metrics_find(metrics, name);
	const struct event *const event = events_find(options->pmus, events, name);
	const bool is_of_cost = !metric && !event && strcasecmp(name, DELTA) == 0;

	if ((is_delta || is_of_cost) && !options->baseline)
		return FAIL(error, ERROR_USAGE,
		            "--order %s sorts by the change since a baseline. Name one with --baseline",
		            options->order);
	if (is_of_cost) {
		query->order = (struct order){ .kind = BY_DELTA, .index = COST_DELTA };
		return true;
	}
	if (metric && metric_is_shown(metric)) {
		query->order = (struct order){ .kind = is_delta ? BY_DELTA : BY_METRIC,
			                       .index = (uint32_t)(metric - metrics->items) +
			                                (is_delta ? FIRST_METRIC_DELTA : 0) };
		return order_by_metric(events, metric, query, error);
	}
	if (!event && !is_delta && find_timing_figure(name) < TIMING_FIGURES) {
		query->order = (struct order){ .kind = BY_TIMING, .index = find_timing_figure(name) };
		return event_is_timed(events_find_id(events, query->sort_event)) ||
		       FAIL(error, ERROR_USAGE, "--order %s is for waits and system calls. Add -s reason or -s syscall",
		            name);
	}
	if (!event)
		return refuse_unknown(name, events, metrics, error);
	if (event->counts_only)
		return FAIL(error, ERROR_USAGE, "--order names '%s', which only counts and so is in no row",
		            event->name);
	query->sort_event = event->id;
	if (is_delta)
		query->order = (struct order){ .kind = BY_DELTA, .index = FIRST_EVENT_DELTA + event->id };
	return true;
}

/*
 * With -i, an order from the configuration file is ignored: it is for the file's events, which a saved profile need not
 * have.
 */
bool sort_option_apply(const struct options *options, const event_vector *events, const metric_vector *metrics,
                       struct query *query, struct error *error)
{
	const enum computed_event implied = keys_event(query->keys);
	const struct event *const wall = events_find_computed(events, COMPUTED_WALL);
	const struct event *event = implied ? events_find_computed(events, implied) : NULL;

	if (!event && query->keys & BIT(KEY_RESOURCE))
		event = events_find_computed(events, COMPUTED_SYSCALLS);
	query->sort_event = event ? event->id : query->sort_event;
	if (options->computed & BIT(COMPUTED_WALL) && !wall)
		return FAIL(error, ERROR_USAGE, "--wall needs a profile that was taken with --wall");
	if (!options->order && query->order.kind == BY_SHARE && query->keys & BIT(KEY_REASON))
		query->order = (struct order){ .kind = BY_WAIT };
	else if (!options->order && query->order.kind == BY_SHARE && options->computed & BIT(COMPUTED_WALL) && !event)
		query->order = (struct order){ .kind = BY_EVENT, .index = wall->id };
	if (!options->order || (options->inputs.count && options->order_line) ||
	    resolve_order(options, events, metrics, query, error))
		return true;
	if (options->order_line)
		config_file_locate_error(&options->config, options->order_line, error);
	return false;
}
