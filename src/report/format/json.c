#include "src/report/format/json.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "src/base/text.h"
#include "src/profile/query/bottleneck.h"
#include "src/profile/warnings/incomplete_stacks.h"
#include "src/report/layout/annotation_text.h"
#include "src/report/layout/time_of_day.h"

enum {
	FORMAT_VERSION = 1
};

/* ASCII only, so that no control character reaches a terminal that shows the output. */
#define DUMP_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12))

static json_t *string_of(const char *text)
{
	AUTO_FREE char *valid = text ? text_escape(text, ESCAPE_INVALID) : NULL;

	return valid ? json_string(valid) : json_null();
}

static double rounded(double value)
{
	return round(value * 1e6) / 1e6;
}

static json_t *number_of(double value)
{
	return isnan(value) ? json_null() : json_real(value);
}

/* Takes over the reference to `value`. The key is escaped, as it can be the name of an event or a metric. */
static void set(json_t *object, const char *name, json_t *value)
{
	AUTO_FREE char *valid = text_escape(name, ESCAPE_INVALID);

	json_object_set_new(object, valid, value);
}

/* "total" is always the sum over the rows, so the reading of an event that only counts goes into "counted". */
static json_t *event_of(const struct event_summary *summary)
{
	json_t *const object =
		json_pack("{so sI sI sf sf}", "name", string_of(summary->event.name), "samples",
	                  (json_int_t)summary->total.samples, "total", (json_int_t)summary->total.count, "coverage",
	                  rounded(summary->coverage), "rate", rounded(summary_rate(summary, summary_count(summary))));

	if (summary->event.is_amount)
		set(object, "rate", json_null());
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
		json_array_append_new(
			metrics, json_pack("{so so so so sb}", "name", string_of(metric->name), "formula",
		                           string_of(metric->formula), "value", number_of(metric->whole.value), "error",
		                           number_of(metric->whole.error), "reliable", !metric->unreliable_reason));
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

static json_t *window_of(const struct snapshot *snapshot)
{
	const struct short_text time = time_of_day(snapshot, (int64_t)snapshot->from_ns, TIME_RFC_3339);
	json_t *const window = json_pack("{sf sf}", "start", rounded(seconds_of(snapshot->from_ns)), "seconds",
	                                 rounded(snapshot_seconds(snapshot)));

	if (*time.text)
		set(window, "time", json_string(time.text));
	return window;
}

static json_t *header_of(const struct snapshot *snapshot)
{
	const struct losses *const losses = &snapshot->losses;

	return json_pack("{si so so so so sI sI sI so}", "format", FORMAT_VERSION, "target",
	                 string_of(snapshot->target), "window", window_of(snapshot), "events", events_of(snapshot),
	                 "metrics", metrics_of(snapshot), "lost", (json_int_t)losses->lost, "dropped",
	                 (json_int_t)losses->dropped, "throttled", (json_int_t)losses->throttled, "notices",
	                 notices_of(snapshot));
}

static json_t *trace_of(const struct trace_stats *stats)
{
	const uint64_t skipped_bytes = stats->skipped_bytes + stats->pending_bytes;

	return json_pack("{sI sI sI sI sI sI}", "bytes", (json_int_t)stats->bytes, "skipped_bytes",
	                 (json_int_t)skipped_bytes, "undecoded_bytes", (json_int_t)stats->undecoded_bytes, "overflows",
	                 (json_int_t)stats->overflows, "missing_code", (json_int_t)stats->missing_code, "errors",
	                 (json_int_t)stats->errors);
}

static json_t *stacks_of(const struct snapshot *snapshot)
{
	json_t *const percents = json_object();

	for (size_t end = 0; end < STACK_END_COUNT; end++)
		set(percents, stack_end_infos[end].name, json_real(rounded(snapshot->stack_percents[end])));
	return percents;
}

static json_t *bottleneck_of(const struct snapshot *snapshot, const struct estimate *estimates)
{
	const struct topdown_result result = topdown_of(snapshot, estimates);

	return string_of(topdown_bottleneck(&result).word);
}

static json_t *topdown_summary_of(const struct snapshot *snapshot)
{
	return json_pack("{si sb so}", "level", (int)snapshot->topdown_level, "counted",
	                 snapshot->topdown.items->is_counted, "bottleneck", bottleneck_of(snapshot, NULL));
}

static void add_metrics(const struct snapshot *snapshot, const struct row *row, json_t *object)
{
	json_t *const values = json_object(), *const errors = json_object();

	for (size_t i = 0; i < snapshot->metrics.count; i++) {
		const struct metric_summary *const metric = &snapshot->metrics.items[i];

		if (!metric->is_for_rows && !metric->is_asked)
			continue;
		set(values, metric->name, number_of(metric->is_for_rows ? row->metrics[i].value : NAN));
		set(errors, metric->name, number_of(metric->is_for_rows ? row->metrics[i].error : NAN));
	}
	json_object_set_new(object, "metrics", values);
	json_object_set_new(object, "metric_errors", errors);
	if (snapshot_rows_have_topdown(snapshot))
		set(object, "bottleneck", bottleneck_of(snapshot, row->metrics));
}

static json_t *delta_of(const struct delta *delta)
{
	return isnan(delta->change) ? json_null()
	                            : json_pack("{sf sf sb}", "baseline", delta->before, "delta", delta->change,
	                                        "significant", !delta->is_noise);
}

/* The times are null until a wait of the row has ended. */
static json_t *timing_object(const struct timing *timing)
{
	static const char *const names[TIMING_FIGURES] = {
		[TIMING_TOTAL] = "total_ns", [TIMING_MEAN] = "mean_ns", [TIMING_P99] = "p99_ns", [TIMING_MAX] = "max_ns"
	};
	json_t *const object = json_pack("{sI}", "count", (json_int_t)timing->figures[TIMING_COUNT]);

	for (enum timing_figure figure = TIMING_TOTAL; figure < TIMING_FIGURES; figure++)
		set(object, names[figure],
		    timing->figures[TIMING_COUNT] ? json_integer((json_int_t)timing->figures[figure]) : json_null());
	return object;
}

static void add_timing(const struct snapshot *snapshot, const struct row *row, json_t *object)
{
	set(object, "timing", timing_object(&row->timing));
	if (row->deltas)
		set(object, "baseline_timing", timing_object(&row->timing_before));
	if (snapshot->query.keys & BIT(KEY_REASON))
		set(object, "idle", json_boolean(row->is_idle));
	if (!event_is_syscalls(snapshot_sort_event(snapshot)))
		return;

	json_t *const errors = json_object();
	for (size_t i = 0; i < row->timing.error_count; i++)
		set(errors, row->timing.errors[i].name, json_integer((json_int_t)row->timing.errors[i].count));
	set(object, "errors", errors);
}

static void add_deltas(const struct snapshot *snapshot, const struct row *row, json_t *object)
{
	json_t *const rates = json_object(), *const metrics = json_object();

	for (size_t i = 0; i < snapshot->events.count; i++)
		set(rates, snapshot->events.items[i].event.name, delta_of(&row->deltas[FIRST_EVENT_DELTA + i]));
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		if (snapshot->metrics.items[i].is_for_rows)
			set(metrics, snapshot->metrics.items[i].name,
			    delta_of(&row->deltas[FIRST_EVENT_DELTA + snapshot->events.count + i]));
	set(object, "baseline", json_real(rounded(row->deltas[SHARE_DELTA].before)));
	set(object, "delta", json_real(rounded(row->deltas[SHARE_DELTA].change)));
	set(object, "significant", json_boolean(!row->deltas[SHARE_DELTA].is_noise));
	set(object, "cost", delta_of(&row->deltas[COST_DELTA]));
	set(object, "changes",
	    json_pack("{so so so so}", "inclusive", delta_of(&row->deltas[INCLUSIVE_DELTA]), "inclusive_cost",
	              delta_of(&row->deltas[INCLUSIVE_COST_DELTA]), "rates", rates, "metrics", metrics));
}

static void add_details(const struct snapshot *snapshot, const struct row *row, json_t *object)
{
	const uint64_t with_level = mem_branch_stats_with_level(row->mem_branch);
	json_t *const levels = mem_branch_stats_with_level(&snapshot->mem_branch) ? json_object() : NULL;

	if (snapshot->mem_branch.timed)
		set(object, "latency", number_of(mem_branch_stats_latency(row->mem_branch)));
	for (enum memory_level level = MEMORY_L1; with_level && level < MEMORY_LEVEL_COUNT; level++)
		if (row->mem_branch->levels[level])
			set(levels, memory_level_name(level),
			    json_real(rounded(percent_of(row->mem_branch->levels[level], with_level))));
	if (levels)
		set(object, "levels", levels);
	if (!isnan(mem_branch_stats_mispredicted(&snapshot->mem_branch)))
		set(object, "mispredicted", number_of(mem_branch_stats_mispredicted(row->mem_branch)));
}

static json_t *list_of_lines(const char *lines)
{
	AUTO_FREE char *copy = estrdup(lines);
	json_t *const list = json_array();

	for (char *rest = copy; rest;)
		json_array_append_new(list, string_of(strsep(&rest, "\n")));
	return list;
}

static json_t *label_of(uint32_t field, union label label)
{
	if (!label_is_known(field, label))
		return json_null();
	if (BIT(field) & FIELDS_OF_TIME)
		return json_real(rounded((double)label.number / (double)SECOND));
	return field_is_number(field) ? json_integer(label.number) : string_of(label.text);
}

static json_t *row_of(const struct snapshot *snapshot, const struct row *row)
{
	const uint32_t fields = keys_fields(snapshot->query.keys);
	json_t *const object = json_object(), *const samples = json_object(), *const counts = json_object();

	for (uint32_t field = FIELD_COUNT; field--;)
		if (fields & BIT(field))
			json_object_set_new(object, field_infos[field].name, label_of(field, row->labels[field]));
	for (size_t i = 0; i < snapshot->events.count; i++) {
		const char *const name = snapshot->events.items[i].event.name;

		set(samples, name, json_integer((json_int_t)row->tallies[i].samples));
		set(counts, name, json_integer((json_int_t)row->tallies[i].count));
	}
	if (row->source)
		json_object_set_new(object, "file", string_of(row->source));
	if (row->aliases)
		json_object_set_new(object, "aliases", list_of_lines(row->aliases));
	json_object_set_new(object, "percent", json_real(rounded(row->percent)));
	json_object_set_new(object, "error", json_real(rounded(row->error)));
	if (snapshot_knows_inclusive(snapshot))
		set(object, "inclusive", json_real(rounded(row->inclusive)));
	json_object_set_new(object, "samples", samples);
	json_object_set_new(object, "counts", counts);
	add_metrics(snapshot, row, object);
	add_details(snapshot, row, object);
	if (snapshot_has_computed(snapshot, COMPUTED_WALL))
		set(object, "wall", json_real(rounded(row_wall_percent(snapshot, row))));
	if (snapshot->has_timing)
		add_timing(snapshot, row, object);
	if (row->deltas)
		add_deltas(snapshot, row, object);
	return object;
}

/*
 * Adds the figures of a line or an instruction to `object`, and returns `object`. Code without samples gets only its
 * percentages.
 */
static json_t *with_figures(json_t *object, const struct snapshot *snapshot, const struct annotation_values *figures)
{
	set(object, "percent", json_real(rounded(figures->percent)));
	if (snapshot->has_stacks)
		set(object, "inclusive",
		    json_real(rounded(percent_of(figures->inclusive, snapshot->annotation->whole.inclusive))));
	if (!figures->tallies)
		return object;

	json_t *const samples = json_object(), *const counts = json_object(), *const metrics = json_object();
	for (size_t i = 0; i < snapshot->events.count; i++) {
		set(samples, snapshot->events.items[i].event.name,
		    json_integer((json_int_t)figures->tallies[i].samples));
		set(counts, snapshot->events.items[i].event.name, json_integer((json_int_t)figures->tallies[i].count));
	}
	for (size_t i = 0; i < snapshot->metrics.count; i++)
		if (snapshot->metrics.items[i].is_for_code)
			set(metrics, snapshot->metrics.items[i].name, number_of(figures->metrics[i].value));
	set(object, "samples", samples);
	set(object, "counts", counts);
	set(object, "metrics", metrics);
	if (snapshot->topdown.count)
		set(object, "bottleneck", bottleneck_of(snapshot, figures->metrics));
	return object;
}

static json_t *line_of(const struct source_line *line)
{
	return json_pack("{so so so}", "file", string_of(line ? line->file : NULL), "line",
	                 line ? json_integer(line->number) : json_null(), "inline",
	                 string_of(line ? line->inlined : NULL));
}

/* Addresses are strings, because kernel addresses are too large for the numbers that every JSON parser keeps exact. */
static json_t *annotation_of(const struct snapshot *snapshot)
{
	const struct annotation *const annotation = snapshot->annotation;

	if (!annotation)
		return json_null();

	const struct listing *const listing = &annotation->listing;
	json_t *const lines = json_array(), *const instructions = json_array();

	for (size_t i = 0; i < listing->lines.count; i++) {
		const struct source_line *const line = &listing->lines.items[i];

		if (!line->has_code && !line->text)
			continue;

		json_t *const object = line_of(line);
		set(object, "text", string_of(line->text ? line->text : ""));
		json_array_append_new(lines, with_figures(object, snapshot, &annotation->line_values[i]));
	}
	for (size_t i = 0; i < listing->instructions.count; i++) {
		const struct instruction *const instruction = &listing->instructions.items[i];
		AUTO_FREE char *address = easprintf("0x%" PRIx64, instruction->address),
			       *text = annotation_text_instruction(instruction);
		json_t *const object = line_of(instruction->line < 0 ? NULL : &listing->lines.items[instruction->line]);

		set(object, "address", json_string(address));
		set(object, "text", string_of(text));
		json_array_append_new(instructions, with_figures(object, snapshot, &annotation->instruction_values[i]));
	}
	return json_pack("{so so so so}", "symbol", string_of(annotation->symbol), "dso", string_of(annotation->dso),
	                 "lines", lines, "instructions", instructions);
}

/* Writes `before` and then `value`, and releases `value`. */
static void dump(FILE *out, const char *before, json_t *value, size_t flags)
{
	fputs(before, out);
	json_dumpf(value, out, DUMP_FLAGS | flags);
	json_decref(value);
}

void report_write_json(FILE *out, const struct snapshot *snapshot)
{
	dump(out, "{", header_of(snapshot), JSON_EMBED);
	if (snapshot->topdown.count)
		dump(out, ", \"topdown\": ", topdown_summary_of(snapshot), 0);
	if (snapshot->trace.bytes || snapshot->trace.overflows)
		dump(out, ", \"trace\": ", trace_of(&snapshot->trace), 0);
	if (snapshot->has_stacks)
		dump(out, ", \"stacks\": ", stacks_of(snapshot), 0);
	if (snapshot->baseline.is_compared) {
		dump(out, ", \"cost\": ", delta_of(&snapshot->baseline.cost), 0);
		fprintf(out, ", \"cost_per\": \"%s\"", snapshot->baseline.compares_totals ? "run" : "second");
	}
	fputs(", \"rows\": [", out);
	vector_for_each(row, &snapshot->rows)
		dump(out, row == snapshot->rows.items ? "" : ", ", row_of(snapshot, row), 0);
	fputc(']', out);
	if (snapshot->query.annotate.is_wanted)
		dump(out, ", \"annotation\": ", annotation_of(snapshot), JSON_ENCODE_ANY);
	fputs("}\n", out);
}
