#include "src/file/pprof/notes_read.h"

#include "src/base/clock.h"
#include "src/base/cpus.h"
#include "src/base/text.h"
#include "src/report/pprof/schema.h"

/* Long enough for any recording, and small enough that the sum of two times cannot overflow. */
#define MAX_TIME_NS (UINT64_C(1) << 62)

/* The notes store these records as flat arrays of numbers. */
enum {
	NUMBERS_PER_COUNTER = 7,
	NUMBERS_PER_MISSING = 3,
	NUMBERS_PER_CPU = 3,
	NUMBERS_PER_SEGMENT = 3,
	NUMBERS_PER_PEAK = 4,
	NUMBERS_PER_TASK = 2,
	NUMBERS_PER_PROCESS = 4
};

/* With these accessors, a value that is missing or of another type reads as 0, "" or false. */
static uint64_t number_of(json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

static uint64_t number_at(json_t *array, size_t index)
{
	return (uint64_t)json_integer_value(json_array_get(array, index));
}

static const char *text_of(json_t *object, const char *key)
{
	const char *const text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static bool flag_of(json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

/* Returns the index of the value among `names`, or 0 if the value is not among them. */
static uint32_t enum_of(json_t *object, const char *key, const char *const *names)
{
	for (uint32_t i = 0; names[i]; i++)
		if (strcmp(names[i], text_of(object, key)) == 0)
			return i;
	return 0;
}

static bool read_event(json_t *object, struct archive *archive)
{
	const int64_t core = (int64_t)number_of(object, "core");
	struct event event = {
		.generic = generic_find(text_of(object, "generic"), NULL),
		.only_on = core < 0 ? NULL : archive_core_pmu((uint32_t)core),
		.encodings = { { .pmu = flag_of(object, "uncore") ? archive_uncore_pmu() : NULL,
		                 .type = (uint32_t)number_of(object, "type"),
		                 .config = { number_of(object, "config") },
		                 .precision = (uint32_t)number_of(object, "precision") } },
		.encoding_count = 1,
		.modifiers.levels = (uint32_t)number_of(object, "levels"),
		.rate = { number_of(object, "frequency"), number_of(object, "period") },
		.scale = json_number_value(json_object_get(object, "scale")),
		.id = (uint32_t)archive->events.count,
		.role = enum_of(object, "role", pprof_roles),
		.vendor = enum_of(object, "maker", pprof_vendors),
		.group = (uint32_t)number_of(object, "group"),
		.counts_only = flag_of(object, "counts_only"),
		.follows_threads = flag_of(object, "follows_threads"),
		.stacks = { enum_of(object, "stacks", pprof_stack_modes), (uint32_t)number_of(object, "copied") },
		.sample_attr = enum_of(object, "detail", pprof_sample_attr_kinds),
		.has_no_samples = flag_of(object, "totals_only"),
		.is_traced = flag_of(object, "traced"),
		.is_amount = flag_of(object, "amount"),
	};

	text_copy(event.name, sizeof(event.name), text_of(object, "name"));
	text_copy(event.unit, sizeof(event.unit), text_of(object, "unit"));
	text_copy(event.filter, sizeof(event.filter), text_of(object, "filter"));
	event.asked_rate = event.rate;
	vector_push(&archive->events, event);
	return event.id < MAX_EVENTS && *event.name && (event.rate.frequency || event.rate.period) &&
	       event.scale < 1e18;
}

static bool read_metric(json_t *object, struct archive *archive)
{
	const char *const name = text_of(object, "name"), *const formula = text_of(object, "formula");
	struct metric *const metric = flag_of(object, "builtin") ? metrics_find(&archive->metrics, name)
	                              : flag_of(object, "of_cpu")
	                                      ? metrics_set_cpu_formula(&archive->metrics, name, formula)
	                                      : metrics_restore(&archive->metrics, name, formula);

	if (!metric) /* a later ptop may have more metrics of its own */
		return flag_of(object, "builtin") || flag_of(object, "of_cpu");
	metric->state = enum_of(object, "state", pprof_metric_states);
	if (metric->kind == METRIC_OF_USER && *text_of(object, "title"))
		metric->title = strings_intern(&archive->strings, text_of(object, "title"));
	return true;
}

static bool read_slice(json_t *object, struct archive *archive)
{
	json_t *const counters = json_object_get(object, "counters"), *const load = json_object_get(object, "load");
	json_t *const missing = json_object_get(object, "missing"), *const trace = json_object_get(object, "trace");
	const uint64_t earliest_ns = archive->slices.count ? archive->slices.items[archive->slices.count - 1].to_ns : 0;
	struct archived_slice slice = {
		.from_ns = number_of(object, "from"),
		.to_ns = number_of(object, "to"),
		.stats = { .losses = { .lost = number_of(object, "lost"),
		                       .dropped = number_of(object, "dropped"),
		                       .throttled = number_of(object, "throttled") },
		           .trace = { number_at(trace, 0), 0, number_at(trace, 1), number_at(trace, 2),
		                      number_at(trace, 3), number_at(trace, 4), number_at(trace, 5) },
		           .has_gap = flag_of(object, "gap"),
		           .has_hotplug_gap = flag_of(object, "cpu_came"),
		           .folded = flag_of(object, "folded"),
		           .was_split = flag_of(object, "split"),
		           .is_summary = flag_of(object, "summary"),
		           .lacks_callers = flag_of(object, "lacks_callers") },
	};

	if (slice.from_ns < earliest_ns || slice.to_ns <= slice.from_ns || slice.to_ns > MAX_TIME_NS ||
	    json_array_size(counters) != NUMBERS_PER_COUNTER * archive->events.count ||
	    json_array_size(load) / NUMBERS_PER_CPU > MAX_CPUS)
		return false;
	for (size_t id = 0, at = 0; id < archive->events.count; id++, at += NUMBERS_PER_COUNTER) {
		slice.events |= number_at(counters, at) ? EVENT_BIT(id) : 0;
		*slice_stats_at(&slice.stats, (uint32_t)id) = (struct event_stats){
			.reading = { number_at(counters, at + 1), number_at(counters, at + 2),
			             number_at(counters, at + 3) },
			.samples = number_at(counters, at + 4),
			.sampled = number_at(counters, at + 5),
			.unsampled = number_at(missing, id * NUMBERS_PER_MISSING),
			.bias = number_at(missing, id * NUMBERS_PER_MISSING + 1),
			.is_filtered = number_at(missing, id * NUMBERS_PER_MISSING + 2),
			.sources = (uint32_t)number_at(json_object_get(object, "sources"), id),
			.open_ns = MIN(number_at(json_object_get(object, "open"), id), MAX_TIME_NS),
		};
		slice.stats.losses.throttles[id] = (uint32_t)number_at(counters, at + 6);
	}
	for (size_t at = 0; at < json_array_size(load); at += NUMBERS_PER_CPU) {
		const uint64_t total = (uint32_t)number_at(load, at + 2), user = MIN(number_at(load, at), total);

		vector_push(&slice.stats.load,
		            (struct cpu_time){ user, MIN(number_at(load, at + 1), total - user), total });
	}
	vector_push(&archive->slices, slice);
	return true;
}

static bool read_notice(json_t *object, struct archive *archive)
{
	for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++)
		if (strcmp(notice_code(kind), text_of(object, "code")) == 0 && archive->info.notices.count < MAX_EVENTS)
			notices_add(&archive->info.notices, kind, "%s", text_of(object, "text"));
	return true;
}

static bool read_each(json_t *notes, const char *key, bool (*read_one)(json_t *object, struct archive *archive),
                      struct archive *archive)
{
	json_t *const list = json_object_get(notes, key);

	for (size_t i = 0; i < json_array_size(list); i++)
		if (!read_one(json_array_get(list, i), archive))
			return false;
	return json_is_array(list);
}

static void read_ids(json_t *list, id_vector *ids)
{
	for (size_t i = 0; i < MIN(json_array_size(list), (size_t)MAX_CPUS); i++)
		vector_push(ids, (int32_t)number_at(list, i));
}

/*
 * Derives two flags that format 1 lacks. Only the exit of the command could cut the last slice short, so a short last
 * slice means a whole run. Folded slices lost their outer frames, so their inclusive counts are incomplete.
 */
static void migrate_format_1(struct archive *archive)
{
	struct run_info *const facts = &archive->info;

	facts->is_whole_run = text_starts_with(facts->target, "command ") && archive->slices.count &&
	                      !archive->slices.items->from_ns &&
	                      archive->slices.items[archive->slices.count - 1].to_ns % facts->step_ns;
	vector_for_each(slice, &archive->slices)
		slice->stats.lacks_callers = slice->stats.folded;
}

/* Formats before 4 have no such list. */
static void read_processes(json_t *notes, struct archive *archive)
{
	json_t *const processes = json_object_get(notes, "processes"), *const list = json_object_get(notes, "cmdlines");
	const size_t text_count = json_array_size(list);
	AUTO_FREE const char **texts = ecalloc(text_count + 1, sizeof(*texts));

	for (size_t i = 0; i < text_count; i++)
		texts[i + 1] = strings_intern(&archive->strings, json_string_value(json_array_get(list, i)));
	for (size_t i = 0; i < MIN(archive->task_labels.count, json_array_size(processes) / NUMBERS_PER_PROCESS); i++) {
		struct archived_task *const task = &archive->task_labels.items[i];
		const size_t at = i * NUMBERS_PER_PROCESS;

		task->has_lifetime = true;
		task->lifetime = (struct lifetime){ .ppid = (int32_t)number_at(processes, at),
			                            .start_ns = (int64_t)number_at(processes, at + 1),
			                            .end_ns = (int64_t)number_at(processes, at + 2) };
		task->command_line =
			number_at(processes, at + 3) <= text_count ? texts[number_at(processes, at + 3)] : NULL;
	}
}

static bool read_peaks(json_t *list, uint32_t event, struct history *history)
{
	uint64_t end_ms = 0;

	for (size_t at = 0; at < json_array_size(list); at += NUMBERS_PER_PEAK) {
		const uint64_t from_ms = end_ms + number_at(list, at), length_ms = number_at(list, at + 1);

		end_ms = from_ms + length_ms;
		if (MAX(from_ms, length_ms) > MAX_TIME_NS / MILLISECOND)
			return false;
		vector_push(&history->peaks, (struct peak){ { from_ms * MILLISECOND, end_ms * MILLISECOND },
		                                            (float)((double)number_at(list, at + 2) / RATE_UNITS),
		                                            (uint8_t)event,
		                                            number_at(list, at + 3) });
	}
	return true;
}

/* Only a recorder's files have these lists. */
static bool read_history(json_t *notes, struct archive *archive)
{
	json_t *const marks = json_object_get(notes, "marks");

	for (size_t i = 0; i < MIN(json_array_size(marks), (size_t)MAX_MARKS); i++) {
		json_t *const mark = json_array_get(marks, i);

		vector_push(&archive->info.history.marks, (struct mark){ enum_of(mark, "kind", pprof_mark_kinds),
		                                                         MIN(number_of(mark, "from"), MAX_TIME_NS),
		                                                         MIN(number_of(mark, "to"), MAX_TIME_NS) });
	}
	for (uint32_t event = 0; event < archive->events.count; event++)
		if (!read_peaks(json_array_get(json_object_get(notes, "history"), event), event,
		                &archive->info.history))
			return false;
	return true;
}

bool pprof_notes_read_run(json_t *notes, struct archive *archive)
{
	struct run_info *const facts = &archive->info;
	json_t *const task_labels = json_object_get(notes, "actors");

	*facts = (struct run_info){
		.target = strings_intern(&archive->strings, text_of(notes, "target")),
		.host = strings_intern(&archive->strings, text_of(notes, "host")),
		.began_ns = number_of(notes, "began"),
		.began_is_guess = flag_of(notes, "began_is_guess"),
		.step_ns = number_of(notes, "step"),
		.interval_ns = number_of(notes, "interval"),
		.event = (uint32_t)number_of(notes, "event"),
		.clocks_count_idle = flag_of(notes, "whole_cpus"),
		.sees_kernel = flag_of(notes, "kernel"),
		.has_targets = flag_of(notes, "targets"),
		.is_whole_run = flag_of(notes, "whole_run"),
	};
	read_ids(json_object_get(notes, "cpus"), &facts->cpus);
	read_ids(json_object_get(notes, "sockets"), &facts->sockets);
	for (size_t at = 0; at < json_array_size(task_labels); at += NUMBERS_PER_TASK)
		vector_push(&archive->task_labels,
		            (struct archived_task){ .labels = { .process = number_at(task_labels, at),
		                                                .thread = number_at(task_labels, at + 1) } });
	read_processes(notes, archive);
	if (!read_each(notes, "events", read_event, archive) || !read_each(notes, "metrics", read_metric, archive) ||
	    !read_each(notes, "slices", read_slice, archive) || !read_each(notes, "notices", read_notice, archive) ||
	    !read_history(notes, archive) || facts->event >= archive->events.count ||
	    facts->step_ns - 1 >= MAX_TIME_NS || facts->interval_ns - 1 >= MAX_TIME_NS)
		return false;
	if (number_of(notes, "format") == 1)
		migrate_format_1(archive);
	return true;
}

bool pprof_notes_read_dsos(json_t *notes, struct archive *archive)
{
	json_t *const list = json_object_get(notes, "mappings");

	for (size_t i = 0; i < MIN(archive->dsos.count, json_array_size(list)); i++) {
		json_t *const object = json_array_get(list, i), *const segments = json_object_get(object, "segments");
		struct archived_dso *const dso = &archive->dsos.items[i];

		dso->kind = enum_of(object, "kind", pprof_dso_kinds);
		dso->error = enum_of(object, "trouble", pprof_dso_errors);
		dso->stamp = number_of(object, "stamp");
		dso->first_segment = (uint32_t)archive->segments.count;
		for (size_t at = 0; at < MIN(json_array_size(segments), (size_t)NUMBERS_PER_SEGMENT * UINT8_MAX);
		     at += NUMBERS_PER_SEGMENT)
			vector_push(&archive->segments,
			            (struct segment){ number_at(segments, at), number_at(segments, at + 1),
			                              number_at(segments, at + 2) });
		dso->segment_count = (uint32_t)archive->segments.count - dso->first_segment;
		dso->has_bounds = dso->segment_count || dso->kind == DSO_INTERPRETED;
	}
	return archive->dsos.count == json_array_size(list);
}
