#include "src/file/pprof/read.h"

#include <linux/perf_event.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/file/pprof/import_code.h"
#include "src/file/pprof/import_samples.h"
#include "src/file/pprof/notes_read.h"
#include "src/report/pprof/schema.h"

/* About thirty years. A longer duration is ignored. */
#define MAX_DURATION_NS (INT64_C(1000000000) * (int64_t)SECOND)

static void read_own_run(struct import *import, struct value_indexes values[MAX_EVENTS])
{
	import_check(import, pprof_notes_read_run(import->notes, import->archive) &&
	                             import->file.tables->n_sample_type == 2 * import->archive->events.count);
	for (int32_t id = 0; id < MAX_EVENTS; id++) {
		values[id].samples = 2 * id;
		values[id].total = 2 * id + 1;
	}
}

/* Whether the sample type at `index` only holds the number of samples of the next sample type. */
static bool is_sample_count_of_next(struct import *import, size_t index)
{
	const Pprof__Profile *const tables = import->file.tables;

	if (index + 1 == tables->n_sample_type)
		return false;

	const char *const name = import_string(import, tables->sample_type[index]->type);
	AUTO_FREE char *expected =
		easprintf("%s" SAMPLES_SUFFIX, import_string(import, tables->sample_type[index + 1]->type));
	return strcmp(name, expected) == 0 || (tables->n_sample_type == 2 && strcmp(name, "samples") == 0);
}

static bool has_duration(const Pprof__Profile *tables)
{
	return tables->duration_nanos > 0 && tables->duration_nanos < MAX_DURATION_NS;
}

static struct event foreign_event(struct import *import, const Pprof__ValueType *type, bool has_samples)
{
	const char *const name = import_string(import, type->type), *const unit = import_string(import, type->unit);
	const int64_t period = import->file.tables->period;
	const bool is_amount = !has_duration(import->file.tables) || text_starts_with(name, "inuse_") ||
	                       text_starts_with(name, "goroutine") || strcmp(name, "threadcreate") == 0;
	const bool is_clock =
		!is_amount && strcmp(unit, "nanoseconds") == 0 && (strcmp(name, "cpu") == 0 || strstr(name, "-clock"));
	const struct generic_event *const named = is_amount ? NULL : generic_find(is_clock ? "cpu-clock" : name, NULL);
	/* In the profiles of other programs, "wall" is the time of every thread, whether it runs or not. */
	const struct generic_event *const generic = named && named->computed == COMPUTED_WALL ? NULL : named;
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

	/* Metrics take a period of 1 to mean that every occurrence is a sample, so an unknown period is UINT64_MAX. */
	if (is_clock && period > 0 && period <= (int64_t)SECOND)
		event.rate.frequency = SECOND / (uint64_t)period;
	else
		event.rate.period = event_computed(&event) ? 1 : UINT64_MAX;
	text_copy(event.name, sizeof(event.name), *name ? name : "samples");
	text_copy(event.unit, sizeof(event.unit), generic || strcmp(unit, "count") == 0 ? "" : unit);
	return event;
}

/*
 * Derives the events and one slice from another program's file. The slice lasts a second if the file has no duration,
 * as with a heap profile.
 */
static bool read_foreign_run(struct import *import, struct value_indexes values[MAX_EVENTS], struct error *error)
{
	const Pprof__Profile *const tables = import->file.tables;
	struct archive *const archive = import->archive;
	const uint64_t length_ns = has_duration(tables) ? (uint64_t)tables->duration_nanos : SECOND;
	struct archived_slice slice = { .to_ns = length_ns };
	const char *const chosen = import_string(import, tables->default_sample_type);

	archive->info = (struct run_info){ .target = "",
		                           .host = "",
		                           .began_ns = (uint64_t)MAX(tables->time_nanos, 0),
		                           .step_ns = length_ns,
		                           .interval_ns = length_ns,
		                           .sees_kernel = true };
	for (size_t i = 0; i < tables->n_sample_type; i++) {
		const size_t id = archive->events.count;

		if (id == MAX_EVENTS)
			return FAIL(error, ERROR_SYSTEM, "it has more than the limit of %d sample types", MAX_EVENTS);
		values[id].samples = is_sample_count_of_next(import, i) ? (int32_t)i++ : -1;
		values[id].total = (int32_t)i;

		const struct event event = foreign_event(import, tables->sample_type[i], values[id].samples >= 0);
		vector_push(&archive->events, event);
		slice.events |= EVENT_BIT(id);
		if (!*chosen || strcmp(chosen, event.name) == 0)
			archive->info.event = event.id;
	}
	vector_push(&archive->slices, slice);
	return true;
}

/*
 * Removes the events in the mask `negative`, as negative values have no shares. They occur in the difference of two
 * profiles, and in a heap profile where more was freed than allocated.
 */
static bool drop_negative_events(struct import *import, uint64_t negative, struct error *error)
{
	struct archive *const archive = import->archive;
	uint32_t ids[MAX_EVENTS] = { 0 }, kept = 0;
	size_t cells = 0;

	vector_for_each(event, &archive->events) {
		if (negative & EVENT_BIT(event->id)) {
			notices_add(&archive->info.notices, NOTICE_RECORDING,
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
		if (!(negative & EVENT_BIT(cell->event))) {
			cell->event = (uint8_t)ids[cell->event];
			archive->cells.items[cells++] = *cell;
		}
	}
	archive->cells.count = cells;
	archive->events.count = kept;
	archive->info.event = negative & EVENT_BIT(archive->info.event) ? kept - 1 : ids[archive->info.event];
	archive->slices.items->events = EVENT_BIT(kept) - 1;
	return true;
}

static bool import_all(struct import *import, struct map *locations, enum pprof_parts parts, struct error *error)
{
	struct value_indexes values[MAX_EVENTS];
	uint64_t negative = 0;

	metrics_add_builtins(&import->archive->metrics);
	if (import->notes)
		read_own_run(import, values);
	else if (!read_foreign_run(import, values, error))
		return false;
	if (parts == PPROF_NOTES && !import->is_damaged)
		return true;
	if (!import->is_damaged)
		import_code(import, locations);
	if (!import->is_damaged && !import_samples(import, locations, values, &negative, error))
		return false;
	if (!import->is_damaged && negative && !drop_negative_events(import, negative, error))
		return false;
	if (!import->notes && !import->archive->frames.count)
		vector_for_each(event, &import->archive->events)
			event->stacks.mode = STACKS_NONE;
	return !import->is_damaged || FAIL(error, ERROR_SYSTEM, "it is damaged: its parts do not fit together");
}

struct archive *pprof_read(int fd, enum pprof_parts parts, struct error *error)
{
	struct archive *const archive = ecalloc(1, sizeof(*archive));
	struct import import;
	struct map locations;

	map_init(&locations, sizeof(uint64_t), sizeof(struct imported_location));

	const bool ok = import_init(&import, fd, archive, error) && import_all(&import, &locations, parts, error);
	import_deinit(&import);
	map_deinit(&locations);
	if (ok)
		return archive;
	archive_destroy(archive);
	return NULL;
}
