#include "src/report/pprof/pyroscope.h"

#include <ctype.h>
#include <inttypes.h>

#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/profile/keys/cgroup_names.h"
#include "src/report/pprof/encoder.h"

/* Pyroscope takes 16,000 samples and 4 MiB. One sample, with the names of all its frames, adds less than 2 MiB. */
enum {
	MAX_SAMPLES = 15000,
	MAX_BYTES = 2 * 1024 * 1024,
	MAX_NAME_BYTES = 1000,
	MAX_PATH_BYTES = 400,
	MAX_FRAMES = 1000,
	MAX_SERVICES = 32,
	LABEL_SIZE = 128
};

struct service {
	char name[LABEL_SIZE];
	uint64_t samples;
	bool is_sent;
};

/* The samples of one service that have the same program, lines and event. */
struct merged_sample {
	uint64_t key;
	const struct archived_cell *cell;
	uint32_t service;
	uint64_t sum;
};

struct body_writer {
	const struct archive *archive;
	struct encoder encoder;
	struct map mappings, functions, locations; /* sets of keys; an id is the index plus one */
	size_t samples;
};

/* Label values and type names keep to the characters that every part of Pyroscope takes. */
static void copy_label(char label[LABEL_SIZE], const char *text, const char *allowed)
{
	text_copy(label, LABEL_SIZE, *text ? text : "unknown");
	for (; *label; label++)
		if (!isascii(*label) || (!isalnum(*label) && !strchr(allowed, *label)))
			*label = '_';
}

/* Scopes and the programs in them come and go, so they go by the program's name. */
static void name_service(const struct archived_task *task, char name[LABEL_SIZE])
{
	const char *const program = task->labels.process_comm;
	char text[LABEL_SIZE];

	cgroup_container(task->cgroup ? task->cgroup : "", text, sizeof(text));
	if (!*text) {
		cgroup_unit(task->cgroup ? task->cgroup : "", text, sizeof(text));

		char *const ending = strrchr(text, '.');
		if (ending && strcmp(ending, ".service") == 0)
			*ending = '\0';
		else
			snprintf(text, sizeof(text), "%.*s", (int)strcspn(program, "/"),
			         *program == '[' ? "other" : program);
	}
	copy_label(name, text, "_.-");
}

static uint32_t find_service(struct map *services, const char *name)
{
	char key[LABEL_SIZE];

	text_copy(key, sizeof(key), name);
	return (uint32_t)map_index(services, map_insert(services, key, NULL));
}

/* Sets the index of each task's service. Beyond the limit, the smallest services are sent as one. */
static void find_services(const struct archive *archive, struct map *services, uint32_t *of_tasks)
{
	for (size_t i = 0; i < archive->task_labels.count; i++) {
		char name[LABEL_SIZE];

		name_service(&archive->task_labels.items[i], name);
		of_tasks[i] = find_service(services, name);
	}
	vector_for_each(cell, &archive->cells)
		((struct service *)map_at(services, of_tasks[cell->task]))->samples += cell->weight.samples;
	for (size_t sent = 0; sent < MAX_SERVICES; sent++) {
		struct service *largest = NULL;

		map_for_each(struct service, service, services)
			largest = !service->is_sent && (!largest || service->samples > largest->samples) ? service
			                                                                                 : largest;
		if (largest)
			largest->is_sent = true;
	}

	const uint32_t other = find_service(services, "other");
	for (size_t i = 0; i < archive->task_labels.count; i++)
		of_tasks[i] = ((const struct service *)map_at(services, of_tasks[i]))->is_sent ? of_tasks[i] : other;
}

/* Lists the cell's locations, innermost first, and returns their number. A deep stack keeps its outer frames. */
static size_t list_locations(const struct archive *archive, const struct archived_cell *cell,
                             uint32_t locations[MAX_STACK_DEPTH + 1])
{
	const struct archived_stack none = { 0 }, *const stack = cell->stack == NO_STACK
	                                                                 ? &none
	                                                                 : &archive->stacks.items[cell->stack];
	const size_t count = stack->depth + (size_t)1, kept = MIN(count, (size_t)MAX_FRAMES);

	locations[stack->callee_depth] = cell->location;
	for (uint32_t i = 0; i < stack->depth; i++)
		locations[i + (i >= stack->callee_depth)] = archive->frames.items[stack->first + i];
	memmove(locations, locations + count - kept, kept * sizeof(*locations));
	return kept;
}

static uint64_t key_of_location(const struct archive *archive, uint32_t index)
{
	const struct archived_location *const location = &archive->locations.items[index];

	return (uint64_t)location->function << 32 | location->srcline.line;
}

static void merge_samples(const struct archive *archive, const uint32_t *services, struct map *samples)
{
	uint32_t locations[MAX_STACK_DEPTH + 1];

	vector_for_each(cell, &archive->cells) {
		uint64_t key = hash_string((uint64_t)services[cell->task] << 8 | cell->event,
		                           archive->task_labels.items[cell->task].labels.process_comm);

		if (cell->role > CELL_OF_CODE)
			continue;
		for (size_t i = list_locations(archive, cell, locations); i--;)
			key = hash_word(key, key_of_location(archive, locations[i]));

		struct merged_sample *const sample = map_insert(samples, &key, NULL);
		sample->cell = cell;
		sample->service = services[cell->task];
		sample->sum += cell->weight.sum;
	}
}

static int64_t put_name(struct body_writer *writer, const char *text, size_t limit)
{
	AUTO_FREE char *valid = text_escape(text ? text : "", ESCAPE_INVALID), *cut = estrndup(valid, limit);

	return encoder_string(&writer->encoder, cut);
}

/* Returns the id of a key, and whether that is new. */
static bool is_new(struct map *set, uint64_t key, uint64_t *id)
{
	bool added;

	*id = map_index(set, map_insert(set, &key, &added)) + 1;
	return added;
}

static uint64_t put_location(struct body_writer *writer, uint32_t index)
{
	const struct archived_location *const archived = &writer->archive->locations.items[index];
	const struct archived_function *const own = &writer->archive->functions.items[archived->function];
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT, *lines[] = { &line };
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	if (!is_new(&writer->locations, key_of_location(writer->archive, index), &location.id))
		return location.id;
	if (is_new(&writer->mappings, own->dso, &mapping.id)) {
		mapping.filename = put_name(writer, writer->archive->dsos.items[own->dso].path, MAX_PATH_BYTES);
		mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
		ENCODER_PUT_ONE(&writer->encoder, mapping, &mapping);
	}
	if (is_new(&writer->functions, archived->function, &function.id)) {
		function.name = put_name(writer, own->name, MAX_NAME_BYTES);
		function.filename = put_name(writer, own->file ? own->file : archived->srcline.file, MAX_PATH_BYTES);
		ENCODER_PUT_ONE(&writer->encoder, function, &function);
	}
	line.function_id = function.id;
	line.line = archived->srcline.line;
	location.mapping_id = mapping.id;
	location.line = lines;
	location.n_line = 1;
	ENCODER_PUT_ONE(&writer->encoder, location, &location);
	return location.id;
}

static void put_sample(struct body_writer *writer, const struct merged_sample *merged)
{
	const struct archive *const archive = writer->archive;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	Pprof__Label label = PPROF__LABEL__INIT, *labels[] = { &label };
	uint32_t locations[MAX_STACK_DEPTH + 1];
	uint64_t ids[MAX_FRAMES];
	int64_t values[MAX_EVENTS] = { 0 };
	const char *const program = archive->task_labels.items[merged->cell->task].labels.process_comm;

	sample.n_location_id = list_locations(archive, merged->cell, locations);
	for (size_t i = 0; i < sample.n_location_id; i++)
		ids[i] = put_location(writer, locations[i]);
	values[merged->cell->event] = (int64_t)merged->sum;
	label.key = encoder_string(&writer->encoder, "process");
	label.str = encoder_string(&writer->encoder, *program ? program : "unknown");
	sample.location_id = ids;
	sample.value = values;
	sample.n_value = archive->events.count;
	sample.label = labels;
	sample.n_label = 1;
	ENCODER_PUT_ONE(&writer->encoder, sample, &sample);
	writer->samples++;
}

/*
 * Pyroscope refuses a type with a dash, and cannot query one with a colon. It names the whole profile after its types:
 * "cpu" makes it process_cpu, where Grafana looks first, and "wall" would hide that.
 */
static Pprof__ValueType type_of(struct body_writer *writer, const struct event *event)
{
	char name[LABEL_SIZE];

	copy_label(name,
	           event == events_first_clock(&writer->archive->events) ? "cpu"
	           : event_computed(event) == COMPUTED_WALL              ? "elapsed"
	                                                                 : event->name,
	           "_");
	return encoder_type(&writer->encoder, name, event_counts_time(event) ? "nanoseconds" : "count");
}

/* Profiles of one series at one time would be taken for copies, so each further body starts a millisecond later. */
static void put_header(struct body_writer *writer, size_t part)
{
	const struct archive *const archive = writer->archive;
	const struct event *const clock = events_first_clock(&archive->events);
	const struct event *const first = clock ? clock : &archive->events.items[archive->info.event];
	const struct span span = archive_span(archive);
	Pprof__ValueType period_type = type_of(writer, first);
	Pprof__Profile header = PPROF__PROFILE__INIT;

	vector_for_each(event, &archive->events) {
		Pprof__ValueType type = type_of(writer, event);

		ENCODER_PUT_ONE(&writer->encoder, sample_type, &type);
	}
	header.time_nanos = (int64_t)(archive->info.began_ns + span.from_ns + part * MILLISECOND);
	header.duration_nanos = (int64_t)(span.to_ns - span.from_ns);
	header.period_type = &period_type;
	header.period =
		(int64_t)(clock && clock->rate.frequency ? SECOND / clock->rate.frequency : MAX(first->rate.period, 1));
	header.default_sample_type = period_type.type;
	encoder_put(&writer->encoder, &header);
}

/* Writes the service's samples from `*next` on, as many as fit, and moves `*next` past them. */
static void write_body(FILE *out, const struct archive *archive, const struct map *samples, size_t *next, size_t part)
{
	const uint32_t service = ((const struct merged_sample *)map_at(samples, *next))->service;
	struct body_writer writer = { .archive = archive };
	struct map *const sets[] = { &writer.mappings, &writer.functions, &writer.locations };

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		map_init(sets[i], sizeof(uint64_t), sizeof(uint64_t));
	encoder_init(&writer.encoder, out);
	put_header(&writer, part);
	for (; *next < samples->count && writer.samples < MAX_SAMPLES && encoder_size(&writer.encoder) < MAX_BYTES;
	     ++*next)
		if (((const struct merged_sample *)map_at(samples, *next))->service == service)
			put_sample(&writer, map_at(samples, *next));
	encoder_finish(&writer.encoder);
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		map_deinit(sets[i]);
}

static char *query_for(const struct archive *archive, const char *service)
{
	const struct span span = archive_span(archive);
	char host[LABEL_SIZE];

	copy_label(host, archive->info.host, "_.-");
	return easprintf("name=%s%%7Bhost%%3D%s%%7D&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=ptop",
	                 service, host, (archive->info.began_ns + span.from_ns) / SECOND,
	                 howmany(archive->info.began_ns + span.to_ns, SECOND));
}

pyroscope_body_vector pyroscope_bodies_create(const struct archive *archive)
{
	AUTO_FREE uint32_t *of_tasks = ecalloc(archive->task_labels.count, sizeof(*of_tasks));
	pyroscope_body_vector bodies = { 0 };
	struct map services, samples;

	map_init(&services, LABEL_SIZE, sizeof(struct service));
	map_init(&samples, sizeof(uint64_t), sizeof(struct merged_sample));
	find_services(archive, &services, of_tasks);
	merge_samples(archive, of_tasks, &samples);
	for (size_t index = 0; index < services.count; index++) {
		for (size_t next = 0, part = 0; next < samples.count;) {
			struct pyroscope_body body = { 0 };

			if (((const struct merged_sample *)map_at(&samples, next))->service != index) {
				next++;
				continue;
			}

			FILE *const out = or_out_of_memory(open_memstream(&body.bytes, &body.size));
			write_body(out, archive, &samples, &next, part++);
			fclose(out);
			body.query = query_for(archive, ((const struct service *)map_at(&services, index))->name);
			vector_push(&bodies, body);
		}
	}
	map_deinit(&services);
	map_deinit(&samples);
	return bodies;
}
