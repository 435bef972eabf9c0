/* Makes an archive of a pprof file: ptop's own with its notes, or any other program's. */
#include <linux/perf_event.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/report/pprof/import.h"
#include "src/report/report.h"

/* Thirty years. */
#define LONGEST_NS (INT64_C(1000000000) * (int64_t)SECOND)

/* A name is hashed for each line and each sample that has it, so a longer one is cut. */
#define MAX_NAME_BYTES (64 * KIB)

static char *copy_string(const ProtobufCBinaryData *bytes, size_t limit)
{
	return estrndup(bytes->len ? (const char *)bytes->data : "", MIN(bytes->len, limit));
}

static void keep_strings(struct import *import)
{
	const Pprof__Profile *const tables = import->file.tables;

	import->strings = ecalloc(tables->n_string_table, sizeof(*import->strings));
	for (size_t i = 0; i < tables->n_string_table; i++) {
		AUTO_FREE char *text = copy_string(&tables->string_table[i], MAX_NAME_BYTES);

		import->strings[i] = strings_intern(&import->archive->strings, text);
	}
}

/* No fewer than the values in it, each of which takes Jansson tens or hundreds of bytes. */
static size_t count_items(const char *json)
{
	size_t count = 0;

	for (; *json; json++)
		count += *json == ',' || *json == '[' || *json == '{';
	return count;
}

/* Notes count only if they are those of one file, whose tables are still as they were written. */
static bool find_notes(struct import *import, struct error *error)
{
	const Pprof__Profile *const tables = import->file.tables;
	int64_t place = 0;
	uint64_t digest = 0;
	size_t count = 0;

	for (size_t i = 0; i < tables->n_comment; i++)
		if (text_starts_with(import_string(import, tables->comment[i]), NOTES_PREFIX) && !count++)
			place = tables->comment[i];
	if (count != 1)
		return true;

	AUTO_FREE char *text = copy_string(&tables->string_table[place], SIZE_MAX);
	if (count_items(text) > MAX_PPROF_ITEMS)
		return FAIL(error, ERROR_SYSTEM, "it is too large: the limit is 16 million items in ptop's notes");
	import->notes = json_loads(text + strlen(NOTES_PREFIX), 0, NULL);

	const json_int_t version = json_integer_value(json_object_get(import->notes, "format"));
	if (version > SAVED_FORMAT_VERSION)
		return FAIL(error, ERROR_SYSTEM,
		            "it is in format %lld, and this ptop knows those up to %d. Open it with a later one",
		            (long long)version, SAVED_FORMAT_VERSION);
	import->is_damaged |= version < 1;
	for (size_t i = 0; i < tables->n_location; i++)
		digest = pprof_digest(digest, tables->location[i]);
	if (digest != (uint64_t)json_integer_value(json_object_get(import->notes, "digest"))) {
		json_decref(import->notes);
		import->notes = NULL;
	}
	return true;
}

static void read_own_run(struct import *import)
{
	import->is_damaged |= !pprof_notes_read_run(import->notes, import->archive) ||
	                      import->file.tables->n_sample_type != 2 * import->archive->events.count;
	for (int32_t id = 0; id < MAX_EVENTS; id++) {
		import->values[id].samples = 2 * id;
		import->values[id].total = 2 * id + 1;
	}
}

/* Whether this sample type only says how many samples the next one has. */
static bool counts_for_next(struct import *import, size_t index)
{
	const Pprof__Profile *const tables = import->file.tables;

	if (index + 1 == tables->n_sample_type)
		return false;

	const char *const name = import_string(import, tables->sample_type[index]->type);
	AUTO_FREE char *ours =
		easprintf("%s" SAMPLES_SUFFIX, import_string(import, tables->sample_type[index + 1]->type));
	return strcmp(name, ours) == 0 || (tables->n_sample_type == 2 && strcmp(name, "samples") == 0);
}

static bool has_duration(const Pprof__Profile *tables)
{
	return tables->duration_nanos > 0 && tables->duration_nanos < LONGEST_NS;
}

static struct event foreign_event(struct import *import, const Pprof__ValueType *type, bool has_samples)
{
	const char *const name = import_string(import, type->type), *const unit = import_string(import, type->unit);
	const int64_t period = import->file.tables->period;
	const bool is_amount = !has_duration(import->file.tables) || text_starts_with(name, "inuse_") ||
	                       text_starts_with(name, "goroutine") || strcmp(name, "threadcreate") == 0;
	const bool is_clock =
		!is_amount && strcmp(unit, "nanoseconds") == 0 && (strcmp(name, "cpu") == 0 || strstr(name, "-clock"));
	const struct generic_event *const generic =
		is_amount ? NULL : generic_find(is_clock ? "cpu-clock" : name, NULL);
	struct event event = {
		.generic = generic,
		.encodings = { { .type = generic ? generic->type : PERF_TYPE_RAW,
		                 .config = { generic ? generic->config : import->archive->events.count } } },
		.encoding_count = 1,
		.id = (uint32_t)import->archive->events.count,
		.stacks.mode = STACKS_FP,
		.has_no_samples = !has_samples,
		.is_amount = is_amount,
	};

	/* Ratios take a period of 1 to mean that every occurrence is a sample. */
	if (is_clock && period > 0 && period <= (int64_t)SECOND)
		event.rate.frequency = SECOND / (uint64_t)period;
	else
		event.rate.period = event_is_wait(&event) ? 1 : UINT64_MAX;
	text_copy(event.name, sizeof(event.name), *name ? name : "samples");
	text_copy(event.unit, sizeof(event.unit), generic || strcmp(unit, "count") == 0 ? "" : unit);
	return event;
}

/* It is one slice, which is a second long if the file has no duration, as one of memory has not. */
static bool read_foreign_run(struct import *import, struct error *error)
{
	const Pprof__Profile *const tables = import->file.tables;
	struct archive *const archive = import->archive;
	const uint64_t length_ns = has_duration(tables) ? (uint64_t)tables->duration_nanos : SECOND;
	struct archived_slice slice = { .to_ns = length_ns };
	const char *const chosen = import_string(import, tables->default_sample_type);

	archive->facts = (struct run_facts){ .target = "",
		                             .host = "",
		                             .began_ns = (uint64_t)MAX(tables->time_nanos, 0),
		                             .step_ns = length_ns,
		                             .interval_ns = length_ns,
		                             .sees_kernel = true };
	for (size_t i = 0; i < tables->n_sample_type; i++) {
		const size_t id = archive->events.count;

		if (id == MAX_EVENTS)
			return FAIL(error, ERROR_SYSTEM, "it has more than the limit of %d sample types", MAX_EVENTS);
		import->values[id].samples = counts_for_next(import, i) ? (int32_t)i++ : -1;
		import->values[id].total = (int32_t)i;

		const struct event event =
			foreign_event(import, tables->sample_type[i], import->values[id].samples >= 0);
		vector_push(&archive->events, event);
		slice.events |= EVENT_BIT(id);
		if (!*chosen || strcmp(chosen, event.name) == 0)
			archive->facts.event = event.id;
	}
	vector_push(&archive->slices, slice);
	return true;
}

/* A difference has them, and so has a heap from which more was freed than allocated. They have no shares. */
static bool drop_negative_events(struct import *import, struct error *error)
{
	struct archive *const archive = import->archive;
	uint32_t ids[MAX_EVENTS] = { 0 }, kept = 0;
	size_t cells = 0;

	vector_for_each(event, &archive->events) {
		if (import->negative & EVENT_BIT(event->id)) {
			notices_add(&archive->facts.notices, NOTICE_RECORDING,
			            "%s is left out: it has values below zero, which have no shares.", event->name);
			continue;
		}
		ids[event->id] = kept;
		event->id = kept;
		archive->events.items[kept++] = *event;
	}
	if (!kept || import->notes)
		return FAIL(error, ERROR_SYSTEM,
		            "it has values below zero, as a difference has. Compare two profiles with --baseline");
	vector_for_each(cell, &archive->cells) {
		if (!(import->negative & EVENT_BIT(cell->event))) {
			cell->event = (uint8_t)ids[cell->event];
			archive->cells.items[cells++] = *cell;
		}
	}
	archive->cells.count = cells;
	archive->events.count = kept;
	archive->facts.event =
		import->negative & EVENT_BIT(archive->facts.event) ? kept - 1 : ids[archive->facts.event];
	archive->slices.items->events = EVENT_BIT(kept) - 1;
	return true;
}

static bool import_all(struct import *import, struct error *error)
{
	keep_strings(import);
	metrics_add_builtins(&import->archive->metrics);
	if (!find_notes(import, error))
		return false;
	if (import->notes)
		read_own_run(import);
	else if (!read_foreign_run(import, error))
		return false;
	if (!import->is_damaged)
		import_code(import);
	if (!import->is_damaged && !import_samples(import, error))
		return false;
	if (!import->is_damaged && import->negative && !drop_negative_events(import, error))
		return false;
	if (!import->notes && !import->archive->frames.count)
		vector_for_each(event, &import->archive->events)
			event->stacks.mode = STACKS_NONE;
	return !import->is_damaged || FAIL(error, ERROR_SYSTEM, "it is damaged: its parts do not fit together");
}

struct archive *report_read_pprof(int fd, struct error *error)
{
	struct import import = { .archive = ecalloc(1, sizeof(struct archive)) };

	map_init(&import.locations, sizeof(uint64_t), sizeof(struct imported_location));

	const bool ok = pprof_file_read(&import.file, fd, error) && import_all(&import, error);
	pprof_file_deinit(&import.file);
	map_deinit(&import.locations);
	json_decref(import.notes);
	free(import.strings);
	if (ok)
		return import.archive;
	archive_destroy(import.archive);
	return NULL;
}
