#include "src/app/list_events.h"

#include "events/parse/tracepoints.h"
#include "src/base/text.h"
#include "src/evlist/edit.h"
#include "src/profile/query/pattern.h"
#include "src/report/list.h"
#include "src/report/message.h"

/* A tracepoint has no description, so this lists its fields, which --event-filter needs. */
static void describe_tracepoint(struct known_event *known, const struct tracefs *tracefs)
{
	AUTO_FREE char *tracepoint = estrdup(known->name);
	string_vector fields = { 0 };
	char text[512] = "";

	*strchrnul(tracepoint, ':') = '/';
	tracefs_fields(tracefs, tracepoint, &fields);
	vector_for_each(field, &fields)
		if (!text_starts_with(*field, "common_"))
			text_append(text, sizeof(text), "%s%s", *text ? ", " : "Fields: ", *field);
	string_vector_deinit(&fields);
	free(known->description);
	known->description = estrdup(text);
}

static bool matches(const struct pattern *pattern, const char *name, const char *kind, const char *description)
{
	return pattern_matches(pattern, name) || strcasecmp(pattern->text, kind) == 0 ||
	       pattern_matches(pattern, description);
}

static size_t write_events(const struct catalog *catalog, const struct pattern *pattern)
{
	struct tracefs tracefs;
	struct error ignored;
	const bool has_tracefs = tracefs_open(&tracefs, &ignored);
	size_t count = 0;

	vector_for_each(known, &catalog->events) {
		if (!matches(pattern, known->name, known_kind_name(known->kind), known->description))
			continue;
		if (known->kind == KNOWN_TRACEPOINT && has_tracefs)
			describe_tracepoint(known, &tracefs);
		list_write_event(stdout, known);
		count++;
	}
	tracefs_close(&tracefs);
	return count;
}

static void write_choices(const struct choices *choices, const struct pattern *pattern)
{
	size_t count = write_events(choices->catalog, pattern);

	vector_for_each(metric, &choices->metrics) {
		if (!metric->is_possible || !matches(pattern, metric->name, "metric", metric->help ? metric->help : ""))
			continue;
		list_write_metric(stdout, metric);
		count++;
	}
	fflush(stdout);
	if (!count) {
		AUTO_FREE char *message = easprintf("nothing that can be measured here matches '%s'", pattern->text);

		report_message(message);
	}
	vector_for_each(gap, &choices->catalog->gaps)
		if (!count || !*pattern->text)
			report_message(*gap);
}

bool list_events_run(const struct options *options, struct error *error)
{
	struct features features;
	struct pattern pattern;
	const bool ok =
		pattern_init_ignoring_case(&pattern, options->list_pattern ? options->list_pattern : "", error) &&
		features_probe(&features, error);

	if (ok) {
		struct evlist evlist;

		evlist_init_empty(&evlist, &(struct evlist_config){ .pmus = options->pmus, .features = &features },
		                  &options->metrics);

		struct choices *const choices = evlist_choices(&evlist);
		write_choices(choices, &pattern);
		evlist_deinit(&evlist);
		choices_destroy(choices);
	}
	pattern_deinit(&pattern);
	return ok;
}
