#include "src/report/pprof/notes_write.h"

#include "src/base/text.h"
#include "src/report/pprof/schema.h"
#include <math.h>

static json_t *string_of(const char *text)
{
	AUTO_FREE char *valid = text_escape(text ? text : "", ESCAPE_INVALID);

	return json_string(valid);
}

/* JSON integers are signed. A number of 2^63 or more is written as a negative one, and is read back unchanged. */
static void add_numbers(json_t *array, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_integer((json_int_t)numbers[i]));
}

#define ADD_NUMBERS(array, ...)                                                                                        \
	add_numbers(array, (const uint64_t[]){ __VA_ARGS__ },                                                          \
	            sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static json_t *ids_of(const id_vector *ids)
{
	json_t *const array = json_array();

	vector_for_each(id, ids)
		json_array_append_new(array, json_integer(*id));
	return array;
}

/* Three digits do for a graph, and compress well. */
static uint64_t round_rate(float rate)
{
	const double units = fmin((double)rate * RATE_UNITS, 1e18), step = pow(10, fmax(floor(log10(units)) - 2, 0));

	return (uint64_t)llround(units / step) * (uint64_t)step;
}

static json_t *event_of(const struct event *event)
{
	int32_t core = -1;

	for (uint32_t index = 0; event->only_on && index < MAX_CORE_TYPES; index++)
		core = event->only_on == archive_core_pmu(index) || (core < 0 && event->only_on->core_index == index)
		               ? (int32_t)index
		               : core;
	return json_pack(
		"{so ss sI sI sI sI sI sI sf so so ss sI sb ss sI si sb sb sb ss ss sb sb}", "name",
		string_of(event->name), "generic", event->generic ? event->generic->name : "", "type",
		(json_int_t)event->encodings->type, "config", (json_int_t)event->encodings->config[0], "levels",
		(json_int_t)event->modifiers.levels, "precision", (json_int_t)event->encodings->precision, "frequency",
		(json_int_t)event->rate.frequency, "period", (json_int_t)event->rate.period, "scale", event->scale,
		"unit", string_of(event->unit), "filter", string_of(event->filter), "role", pprof_roles[event->role],
		"group", (json_int_t)event->group, "counts_only", event->counts_only, "stacks",
		pprof_stack_modes[event->stacks.mode], "copied", (json_int_t)event->stacks.bytes, "core", core,
		"uncore", event_is_uncore(event), "totals_only", event->has_no_samples, "amount", event->is_amount,
		"detail", pprof_sample_attr_kinds[event->sample_attr], "maker", pprof_vendors[event->vendor],
		"follows_threads", event->follows_threads, "traced", event->is_traced);
}

static json_t *slice_of(const struct archived_slice *slice)
{
	const struct slice_stats *const stats = &slice->stats;
	json_t *const counters = json_array(), *const missing = json_array(), *const load = json_array(),
		      *const open = json_array(), *const sources = json_array(), *const trace = json_array();

	for (size_t i = 0; i < stats->events.count; i++) {
		const struct event_stats *const event = &stats->events.items[i];

		ADD_NUMBERS(counters, slice->events >> i & 1, event->reading.count, event->reading.enabled_ns,
		            event->reading.running_ns, event->samples, event->sampled, stats->losses.throttles[i]);
		ADD_NUMBERS(missing, event->unsampled, event->bias, event->is_filtered);
		ADD_NUMBERS(open, event->open_ns);
		ADD_NUMBERS(sources, event->sources);
	}
	vector_for_each(cpu, &stats->load)
		ADD_NUMBERS(load, cpu->user, cpu->kernel, cpu->total);
	if (stats->trace.bytes || stats->trace.overflows)
		ADD_NUMBERS(trace, stats->trace.bytes, stats->trace.skipped_bytes + stats->trace.pending_bytes,
		            stats->trace.undecoded_bytes, stats->trace.overflows, stats->trace.missing_code,
		            stats->trace.errors);
	return json_pack("{sI sI so so so sI sI sI sb sb sb sb sb so sb so so}", "from", (json_int_t)slice->from_ns,
	                 "to", (json_int_t)slice->to_ns, "counters", counters, "missing", missing, "load", load, "lost",
	                 (json_int_t)stats->losses.lost, "dropped", (json_int_t)stats->losses.dropped, "throttled",
	                 (json_int_t)stats->losses.throttled, "gap", stats->has_gap, "cpu_came", stats->has_hotplug_gap,
	                 "folded", stats->folded, "split", stats->was_split, "lacks_callers", stats->lacks_callers,
	                 "open", open, "summary", stats->is_summary, "trace", trace, "sources", sources);
}

static json_t *dso_of(const struct archive *archive, const struct archived_dso *dso)
{
	json_t *const segments = json_array();

	for (uint32_t i = 0; dso->has_bounds && i < dso->segment_count; i++) {
		const struct segment *const segment = &archive->segments.items[dso->first_segment + i];

		ADD_NUMBERS(segments, segment->offset, segment->size, segment->address);
	}
	return json_pack("{ss ss sI so}", "kind", pprof_dso_kinds[dso->kind], "trouble", pprof_dso_errors[dso->error],
	                 "stamp", (json_int_t)dso->stamp, "segments", segments);
}

static json_t *add_list(json_t *notes, const char *key)
{
	json_t *const list = json_array();

	json_object_set_new(notes, key, list);
	return list;
}

static void add_code(json_t *notes, const struct archive *archive, const uint32_t *functions, size_t function_count)
{
	json_t *const dsos = add_list(notes, "mappings"), *const bounds = add_list(notes, "functions");
	json_t *const inlined = json_object(), *const aliases = json_object();

	vector_for_each(dso, &archive->dsos)
		json_array_append_new(dsos, dso_of(archive, dso));
	for (size_t i = 0; i < function_count; i++) {
		const struct archived_function *const function = &archive->functions.items[functions[i]];

		ADD_NUMBERS(bounds, function->start, function->size, function->is_named);

		AUTO_FREE char *id = function->aliases ? easprintf("%zu", i + 1) : NULL;
		if (id)
			json_object_set_new(aliases, id, string_of(function->aliases));
	}
	json_object_set_new(notes, "aliases", aliases);
	for (size_t i = 0; i < archive->locations.count; i++) {
		const char *const chain = archive->locations.items[i].srcline.chain;
		AUTO_FREE char *key = chain ? text_escape(chain, ESCAPE_INVALID) : NULL;

		if (key)
			ADD_NUMBERS(json_object_get(inlined, key) ? json_object_get(inlined, key)
			                                          : add_list(inlined, key),
			            i + 1);
	}
	json_object_set_new(notes, "inlined", inlined);
}

/* Each task label has its parent, its start, its end, and the number of its command line from 1 on, or 0. */
static void add_processes(json_t *notes, const struct archive *archive)
{
	json_t *const processes = add_list(notes, "processes"), *const texts = add_list(notes, "cmdlines");
	struct map known;

	map_init(&known, sizeof(const char *), sizeof(const char *));
	vector_for_each(task, &archive->task_labels) {
		const struct lifetime lifetime = task->has_lifetime ? task->lifetime : UNKNOWN_LIFETIME;
		bool added = false;
		const uint64_t number =
			task->command_line ? map_index(&known, map_insert(&known, &task->command_line, &added)) + 1 : 0;

		if (added)
			json_array_append_new(texts, string_of(task->command_line));
		ADD_NUMBERS(processes, (uint64_t)lifetime.ppid, (uint64_t)lifetime.start_ns, (uint64_t)lifetime.end_ns,
		            number);
	}
	map_deinit(&known);
}

/* Times are in milliseconds, and each point starts from the end of the one before. */
static void add_history(json_t *notes, const struct archive *archive)
{
	const struct history *const history = &archive->info.history;
	json_t *const lists = add_list(notes, "history"), *const marks = add_list(notes, "marks");

	for (uint32_t event = 0; history->peaks.count && event < archive->events.count; event++) {
		json_t *const list = json_array();
		uint64_t end_ms = 0;

		vector_for_each(peak, &history->peaks) {
			if (peak->event != event)
				continue;
			ADD_NUMBERS(list, peak->span.from_ns / MILLISECOND - end_ms,
			            peak->span.to_ns / MILLISECOND - peak->span.from_ns / MILLISECOND,
			            round_rate(peak->rate), peak->has_losses);
			end_ms = peak->span.to_ns / MILLISECOND;
		}
		json_array_append_new(lists, list);
	}
	vector_for_each(mark, &history->marks)
		json_array_append_new(marks, json_pack("{ss sI sI}", "kind", pprof_mark_kinds[mark->kind], "from",
		                                       (json_int_t)mark->from_ns, "to", (json_int_t)mark->to_ns));
}

json_t *pprof_notes_create(const struct archive *archive, const uint32_t *functions, size_t function_count,
                           uint64_t digest)
{
	const struct run_info *const facts = &archive->info;
	json_t *const notes = json_pack(
		"{si sI so so sI sI sI sI so so sb sb sb sb}", "format", SAVED_FORMAT_VERSION, "digest",
		(json_int_t)digest, "target", string_of(facts->target), "host", string_of(facts->host), "began",
		(json_int_t)facts->began_ns, "step", (json_int_t)facts->step_ns, "interval",
		(json_int_t)facts->interval_ns, "event", (json_int_t)facts->event, "cpus", ids_of(&facts->cpus),
		"sockets", ids_of(&facts->sockets), "whole_cpus", facts->clocks_count_idle, "kernel",
		facts->sees_kernel, "targets", facts->has_targets, "whole_run", facts->is_whole_run);
	json_t *const notices = add_list(notes, "notices"), *const events = add_list(notes, "events");
	json_t *const metrics = add_list(notes, "metrics"), *const slices = add_list(notes, "slices");
	json_t *const task_labels = add_list(notes, "actors");

	vector_for_each(notice, &facts->notices)
		json_array_append_new(notices, json_pack("{ss so}", "code", notice_code(notice->kind), "text",
		                                         string_of(notice->text)));
	vector_for_each(event, &archive->events)
		json_array_append_new(events, event_of(event));
	vector_for_each(metric, &archive->metrics)
		if (*metric->formula && (!metric->builtin || metric->state != METRIC_AUTOMATIC))
			json_array_append_new(metrics,
			                      json_pack("{so so so sb sb ss}", "name", string_of(metric->name),
			                                "formula", string_of(metric->formula), "title",
			                                string_of(metric->title), "builtin", metric->builtin != NULL,
			                                "of_cpu", metric_is_of_cpu(metric), "state",
			                                pprof_metric_states[metric->state]));
	vector_for_each(slice, &archive->slices)
		json_array_append_new(slices, slice_of(slice));
	vector_for_each(task, &archive->task_labels)
		ADD_NUMBERS(task_labels, task->labels.process, task->labels.thread);
	add_processes(notes, archive);
	add_history(notes, archive);
	json_object_set_new(notes, "began_is_guess", json_boolean(facts->began_is_guess));
	add_code(notes, archive, functions, function_count);
	return notes;
}
