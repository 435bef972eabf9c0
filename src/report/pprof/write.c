#include "src/report/pprof/write.h"

#include <math.h>

#include "src/base/cpus.h"
#include "src/base/text.h"
#include "src/profile/warnings/incomplete_stacks.h"
#include "src/report/pprof/encoder.h"
#include "src/report/pprof/notes_write.h"
#include "src/report/pprof/schema.h"

/* A pprof function has one source file, so an archive's function becomes one for each file that it has lines in. */
struct function_entry {
	uint64_t function;
	const char *file;
	uint64_t id;
};

struct writer {
	const struct archive *archive;
	struct encoder encoder;
	VECTOR(uint32_t) functions;
	uint64_t digest;
	int64_t keys[LABEL_COUNT], units[LABEL_COUNT];
};

static int64_t string_index(struct writer *writer, const char *text)
{
	return encoder_string(&writer->encoder, text);
}

static const char *unit_of(const struct event *event)
{
	if (event_counts_time(event))
		return "nanoseconds";
	return event->has_no_samples && *event->unit ? event->unit : "count";
}

static void put_header(struct writer *writer)
{
	const struct archive *const archive = writer->archive;
	const struct event *const sorting = &archive->events.items[archive->info.event];
	const uint64_t from_ns = archive->slices.count ? archive->slices.items->from_ns : 0;
	Pprof__ValueType period_type = encoder_type(&writer->encoder, sorting->name, unit_of(sorting));
	Pprof__Profile header = PPROF__PROFILE__INIT;

	vector_for_each(event, &archive->events) {
		AUTO_FREE char *name = easprintf("%s" SAMPLES_SUFFIX, event->name);
		Pprof__ValueType samples = encoder_type(&writer->encoder, name, "count"),
				 total = encoder_type(&writer->encoder, event->name, unit_of(event));

		ENCODER_PUT_ONE(&writer->encoder, sample_type, &samples);
		ENCODER_PUT_ONE(&writer->encoder, sample_type, &total);
	}
	header.time_nanos = archive->info.began_ns ? (int64_t)(archive->info.began_ns + from_ns) : 0;
	header.duration_nanos =
		archive->slices.count ? (int64_t)(archive->slices.items[archive->slices.count - 1].to_ns - from_ns) : 0;
	header.period_type = &period_type;
	header.period = (int64_t)(sorting->rate.frequency && event_is_clock(sorting) ? SECOND / sorting->rate.frequency
	                                                                             : sorting->rate.period);
	header.default_sample_type = period_type.type;
	encoder_put(&writer->encoder, &header);
}

/*
 * Addresses are file offsets, as no single process has all the mappings. The has_* flags keep pprof from symbolizing
 * again.
 */
static void put_mappings(struct writer *writer)
{
	for (size_t i = 0; i < writer->archive->dsos.count; i++) {
		const struct archived_dso *const dso = &writer->archive->dsos.items[i];
		Pprof__Mapping mapping = PPROF__MAPPING__INIT;
		char hex[2 * MAX_BUILD_ID + 1] = "";

		for (size_t at = 0; at < dso->build_id.size; at++)
			text_append(hex, sizeof(hex), "%02x", dso->build_id.bytes[at]);
		mapping.id = i + 1;
		mapping.memory_limit = UINT64_MAX;
		mapping.filename = string_index(writer, dso->path);
		mapping.build_id = string_index(writer, hex);
		mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
		ENCODER_PUT_ONE(&writer->encoder, mapping, &mapping);
	}
}

static uint64_t put_function(struct writer *writer, struct map *functions, const struct archived_location *archived)
{
	const struct archived_function *const own = &writer->archive->functions.items[archived->function];
	const char *const file = own->file ? own->file : archived->srcline.file;
	struct function_entry *const entry =
		map_insert(functions, &(struct function_entry){ archived->function, file, 0 }, NULL);
	Pprof__Function function = PPROF__FUNCTION__INIT;

	if (entry->id)
		return entry->id;
	vector_push(&writer->functions, archived->function);
	function.id = entry->id = writer->functions.count;
	function.name = string_index(writer, own->name);
	function.filename = string_index(writer, file);
	function.start_line = own->file ? source_line_at(own->start) + 1 : 0;
	ENCODER_PUT_ONE(&writer->encoder, function, &function);
	return entry->id;
}

/* Inlined functions get no Line of their own, so that pprof shows the same functions on top as ptop does. */
static void put_locations(struct writer *writer)
{
	const struct archive *const archive = writer->archive;
	struct map functions;

	map_init(&functions, offsetof(struct function_entry, file) + sizeof(const char *),
	         sizeof(struct function_entry));
	for (size_t i = 0; i < archive->locations.count; i++) {
		const struct archived_location *const archived = &archive->locations.items[i];
		Pprof__Location location = PPROF__LOCATION__INIT;
		Pprof__Line line = PPROF__LINE__INIT, *lines[] = { &line };

		line.function_id = put_function(writer, &functions, archived);
		line.line = archived->srcline.line;
		location.id = i + 1;
		location.mapping_id = archive->functions.items[archived->function].dso + UINT64_C(1);
		location.address = archived->offset;
		location.line = lines;
		location.n_line = 1;
		writer->digest = pprof_digest(writer->digest, &location);
		ENCODER_PUT_ONE(&writer->encoder, location, &location);
	}
	map_deinit(&functions);
}

struct labels {
	Pprof__Label items[LABEL_COUNT], *pointers[LABEL_COUNT];
	size_t count;
};

/* A string label's value is an index in the string table. The empty string, which has index 0, adds no label. */
static void add_label(const struct writer *writer, struct labels *labels, enum pprof_label which, int64_t value,
                      bool is_wanted)
{
	Pprof__Label *const label = labels->pointers[labels->count] = &labels->items[labels->count];

	pprof__label__init(label);
	label->key = writer->keys[which];
	label->num_unit = writer->units[which];
	*(writer->units[which] ? &label->num : &label->str) = value;
	labels->count += is_wanted && (value || writer->units[which]);
}

static void add_detail(struct writer *writer, struct labels *labels, const struct archived_cell *cell)
{
	const struct mem_branch_info *const facts = &cell->attr.hardware;
	const bool is_of_data = facts->kind == SAMPLE_ATTR_DATA;

	add_label(writer, labels, is_of_data ? LABEL_DATA : LABEL_FROM,
	          string_index(writer, cell->attr.texts[TEXT_NAME]), true);
	add_label(writer, labels, is_of_data ? LABEL_OWNER : LABEL_TO,
	          string_index(writer, cell->attr.texts[TEXT_OTHER]), true);
	add_label(writer, labels, LABEL_LEVEL, facts->level ? string_index(writer, memory_level_name(facts->level)) : 0,
	          true);
	add_label(writer, labels, LABEL_LATENCY, facts->latency, facts->latency);
	add_label(writer, labels, LABEL_MISPREDICTED, facts->outcome == OUTCOME_MISPREDICTED, facts->outcome);
}

/*
 * Whether a cell's weight goes into the sample's values. A cell that repeats the samples of other cells has its weight
 * in labels instead, so that no other tool counts it twice.
 */
static bool has_values(const struct archived_cell *cell)
{
	return cell->role <= CELL_OF_CODE;
}

static void add_labels(struct writer *writer, struct labels *labels, const struct archived_cell *cell,
                       const struct archived_stack *stack)
{
	const struct archive *const archive = writer->archive;
	const struct archived_task *const task = &archive->task_labels.items[cell->task];
	const double even = (double)cell->weight.sum * (double)cell->weight.sum / (double)MAX(cell->weight.samples, 1);
	const bool is_timing = cell->role == CELL_OF_TIMING;
	const int64_t spread =
		even > 0 && !is_timing ? llround(MIN(cell->weight.squares / even - 1, 1e6) * SPREAD_UNIT) : 0;

	labels->count = 0;
	add_label(writer, labels, LABEL_HOST,
	          string_index(writer, task->labels.host ? task->labels.host : archive->info.host), true);
	add_label(writer, labels, LABEL_PROCESS, string_index(writer, task->labels.process_comm), true);
	add_label(writer, labels, LABEL_THREAD, string_index(writer, task->labels.comm), true);
	add_label(writer, labels, LABEL_CGROUP, string_index(writer, task->cgroup), true);
	add_label(writer, labels, LABEL_WAIT,
	          cell->attr.wait ? string_index(writer, wait_kind_name(cell->attr.wait)) : 0, true);
	add_label(writer, labels, LABEL_STACK, stack ? string_index(writer, stack_end_infos[stack->end].name) : 0,
	          true);
	add_label(writer, labels, LABEL_PID, task->labels.pid, task->labels.pid != NO_ID);
	add_label(writer, labels, LABEL_TID, task->labels.tid, task->labels.tid != NO_ID);
	add_label(writer, labels, LABEL_CPU, cell->cpu, cell->cpu != NO_CPU);
	add_label(writer, labels, LABEL_TIME, (int64_t)archive->slices.items[cell->slice].from_ns, true);
	add_label(writer, labels, LABEL_TASK, cell->task, true);
	add_label(writer, labels, LABEL_BELOW, stack ? stack->callee_depth : 0, stack && stack->callee_depth);
	add_label(writer, labels, LABEL_COARSE, 1, cell->is_coarse);
	add_label(writer, labels, LABEL_SPREAD, spread, spread);
	add_label(writer, labels, LABEL_ROLE, cell->role, cell->role);
	add_label(writer, labels, LABEL_DSO, 1, cell->counts_for_dso);
	add_label(writer, labels, LABEL_CPU_APART, 1, cell->is_cpu_apart);
	add_label(writer, labels, LABEL_EVENT, cell->event, !has_values(cell));
	add_label(writer, labels, LABEL_SAMPLES, (int64_t)cell->weight.samples, !has_values(cell));
	add_label(writer, labels, LABEL_SUM, (int64_t)cell->weight.sum, !has_values(cell));
	add_label(writer, labels, LABEL_LONGEST, (int64_t)cell->durations.longest_ns, is_timing);
	add_label(writer, labels, LABEL_REASON,
	          cell->attr.reason ? string_index(writer, wait_reason_name(cell->attr.reason)) : 0, true);
	add_label(writer, labels, LABEL_WAKER_TID, cell->attr.waker_tid, cell->attr.waker_tid);
	for (enum attr_text text = TEXT_SYSCALL; text < TEXT_COUNT; text++)
		if (cell->attr.texts[text])
			add_label(writer, labels, pprof_label_of_text(text),
			          string_index(writer, cell->attr.texts[text]), true);
	if (cell->attr.hardware.kind)
		add_detail(writer, labels, cell);
}

static void put_sample(struct writer *writer, const struct archived_cell *cell)
{
	const struct archive *const archive = writer->archive;
	const struct archived_stack *const stack = cell->stack == NO_STACK ? NULL : &archive->stacks.items[cell->stack];
	const uint32_t depth = stack ? stack->depth : 0, below = stack ? stack->callee_depth : 0;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	uint64_t locations[MAX_STACK_DEPTH + 1];
	int64_t values[2 * MAX_EVENTS] = { 0 };
	struct labels labels;

	locations[below] = cell->location + UINT64_C(1);
	for (uint32_t i = 0; i < depth; i++)
		locations[i + (i >= below)] = archive->frames.items[stack->first + i] + UINT64_C(1);
	values[(size_t)2 * cell->event] = has_values(cell) ? (int64_t)cell->weight.samples : 0;
	values[(size_t)2 * cell->event + 1] = has_values(cell) ? (int64_t)cell->weight.sum : 0;
	add_labels(writer, &labels, cell, stack);
	sample.location_id = locations;
	sample.n_location_id = depth + 1;
	sample.value = values;
	sample.n_value = 2 * archive->events.count;
	sample.label = labels.pointers;
	sample.n_label = labels.count;
	ENCODER_PUT_ONE(&writer->encoder, sample, &sample);
}

static void put_notes(struct writer *writer)
{
	json_t *const notes =
		pprof_notes_create(writer->archive, writer->functions.items, writer->functions.count, writer->digest);
	AUTO_FREE char *text = json_dumps(notes, JSON_COMPACT | JSON_ENSURE_ASCII);
	AUTO_FREE char *comment = easprintf(NOTES_PREFIX "%s", text ? text : "");

	json_decref(notes);
	ENCODER_PUT_ONE(&writer->encoder, comment, string_index(writer, comment));
}

void pprof_write_archive(FILE *out, const struct archive *archive)
{
#define X(constant, key, unit) unit,
	static const char *const units[] = { PPROF_LABELS(X) };
#undef X
	struct writer writer = { .archive = archive };

	encoder_init(&writer.encoder, out);
	for (enum pprof_label label = 0; label < LABEL_COUNT; label++) {
		writer.keys[label] = string_index(&writer, pprof_label_key(label));
		writer.units[label] = string_index(&writer, units[label]);
	}
	put_header(&writer);
	put_mappings(&writer);
	put_locations(&writer);
	vector_for_each(cell, &writer.archive->cells)
		put_sample(&writer, cell);
	put_notes(&writer);
	encoder_finish(&writer.encoder);
	vector_deinit(&writer.functions);
}

void report_write_pprof(FILE *out, const struct snapshot *snapshot)
{
	pprof_write_archive(out, snapshot->archive);
}
