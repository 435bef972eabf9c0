/* A snapshot as one line of JSON. Rows are written one by one, so that no tree of them all is ever built. */
#include <jansson.h>
#include <locale.h>
#include <math.h>

#include "src/base/text.h"
#include "src/report/report.h"

enum {
	FORMAT_VERSION = 1
};

/* ASCII only, so that no control character reaches a terminal that shows the output. */
#define DUMP_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12))

static json_t *string_of(const char *text)
{
	AUTO_FREE char *valid = text_escape(text, ESCAPE_INVALID);

	return json_string(valid);
}

static double rounded(double value)
{
	return round(value * 1e6) / 1e6;
}

static json_t *number_of(double value)
{
	return isnan(value) ? json_null() : json_real(value);
}

/* A name is a key too. */
static void set(json_t *object, const char *name, json_t *value)
{
	AUTO_FREE char *valid = text_escape(name, ESCAPE_INVALID);

	json_object_set_new(object, valid, value);
}

/* `total` stays the sum of the rows, so what an event that only counts saw has a field of its own. */
static json_t *event_of(const struct event_summary *summary)
{
	json_t *const object =
		json_pack("{so sI sI sf sf}", "name", string_of(summary->event.name), "samples",
	                  (json_int_t)summary->total.samples, "total", (json_int_t)summary->total.count, "coverage",
	                  rounded(summary->coverage), "rate", rounded(summary_rate(summary, summary_count(summary))));

	if (summary->event.counts_only)
		set(object, "counted", json_integer((json_int_t)summary->counted));
	if (*summary->event.unit)
		set(object, "unit", string_of(summary->event.unit));
	if (summary->scope)
		set(object, "scope", string_of(summary->scope));
	return object;
}

static json_t *events_of(const struct snapshot *snapshot)
{
	json_t *const events = json_array();

	vector_for_each(summary, &snapshot->events)
		json_array_append_new(events, event_of(summary));
	return events;
}

static json_t *metrics_of(const struct snapshot *snapshot)
{
	json_t *const metrics = json_array();

	vector_for_each(metric, &snapshot->metrics)
		json_array_append_new(metrics,
		                      json_pack("{so so so so sb}", "name", string_of(metric->name), "formula",
		                                string_of(metric->formula), "value", number_of(metric->whole.value),
		                                "error", number_of(metric->whole.error), "reliable", !metric->doubt));
	return metrics;
}

static json_t *notices_of(const struct snapshot *snapshot)
{
	json_t *const notices = json_array();

	vector_for_each(notice, &snapshot->notices)
		json_array_append_new(notices, json_pack("{ss so}", "code", notice_code(notice->kind), "text",
		                                         string_of(notice->text)));
	return notices;
}

static json_t *header_of(const struct snapshot *snapshot)
{
	const struct losses *const losses = &snapshot->losses;

	return json_pack("{si so s{sf sf} so so sI sI sI so}", "format", FORMAT_VERSION, "target",
	                 string_of(snapshot->target), "window", "start", rounded(seconds_of(snapshot->from_ns)),
	                 "seconds", rounded(snapshot_seconds(snapshot)), "events", events_of(snapshot), "metrics",
	                 metrics_of(snapshot), "lost", (json_int_t)losses->lost, "dropped", (json_int_t)losses->dropped,
	                 "throttled", (json_int_t)losses->throttled, "notices", notices_of(snapshot));
}

static void add_metrics(const struct snapshot *snapshot, const struct row *row, json_t *object)
{
	json_t *const values = json_object(), *const errors = json_object();

	for (size_t i = 0; i < snapshot->metrics.count; i++) {
		const struct metric_summary *const metric = &snapshot->metrics.items[i];

		if (!metric->is_for_rows && !metric->is_asked)
			continue;
		set(values, metric->name, number_of(row->metrics[i].value));
		set(errors, metric->name, number_of(row->metrics[i].error));
	}
	json_object_set_new(object, "metrics", values);
	json_object_set_new(object, "metric_errors", errors);
}

static json_t *row_of(const struct snapshot *snapshot, const struct row *row)
{
	const uint32_t fields = keys_fields(snapshot->query.keys);
	json_t *const object = json_object(), *const samples = json_object(), *const counts = json_object();

	for (uint32_t field = FIELD_COUNT; field--;)
		if (fields & BIT(field))
			json_object_set_new(object, field_infos[field].name,
			                    field_infos[field].is_number ? json_integer(row->labels[field].number)
			                                                 : string_of(row->labels[field].text));
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const char *const name = snapshot->events.items[i].event.name;

		set(samples, name, json_integer((json_int_t)row->tallies[i].samples));
		set(counts, name, json_integer((json_int_t)row->tallies[i].count));
	}
	json_object_set_new(object, "percent", json_real(rounded(row->percent)));
	json_object_set_new(object, "error", json_real(rounded(row->error)));
	json_object_set_new(object, "samples", samples);
	json_object_set_new(object, "counts", counts);
	add_metrics(snapshot, row, object);
	return object;
}

static void dump(FILE *out, const char *before, json_t *value, size_t flags)
{
	fputs(before, out);
	json_dumpf(value, out, DUMP_FLAGS | flags);
	json_decref(value);
}

void report_json(FILE *out, const struct snapshot *snapshot)
{
	/* Names are read as UTF-8 whatever the user's locale is. */
	const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);

	dump(out, "{", header_of(snapshot), JSON_EMBED);
	fputs(", \"rows\": [", out);
	vector_for_each(row, &snapshot->rows)
		dump(out, row == snapshot->rows.items ? "" : ", ", row_of(snapshot, row), 0);
	fputs("]}\n", out);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
}
