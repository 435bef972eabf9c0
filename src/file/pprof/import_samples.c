#include "src/file/pprof/import_samples.h"

#include "src/base/cpus.h"
#include "src/base/cursor.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/file/pprof/import_code.h"
#include "src/profile/warnings/incomplete_stacks.h"
#include "src/report/pprof/schema.h"

enum {
	MAX_CELLS = 16000000,
	MAX_FRAMES = 256000000
};

/* A map entry from the hash of a stack or a task label to its index in the archive. */
struct entry {
	uint64_t hash;
	uint32_t index;
};

struct sample_import {
	struct import *import;
	const struct map *locations;
	const struct value_indexes *values;
	uint64_t negative_events;
	struct map stacks, task_labels; /* of struct entry */
	const char *keys[LABEL_COUNT];
	struct {
		int64_t samples, sum;
	} totals[CELL_ROLE_COUNT][MAX_EVENTS]; /* by role, for overflow checks; CELL_OF_CODE counts as CELL_WHOLE */
	const char *program;                   /* the process name for samples without one */
};

/* The labels of one sample. */
struct labels {
	const char *texts[LABEL_COUNT]; /* NULL for none */
	int64_t numbers[LABEL_COUNT];
};

/* Strings are interned, so keys are compared by address. */
static struct labels labels_of(struct sample_import *samples, const Pprof__Sample *sample)
{
	struct labels labels = { .numbers = { [LABEL_PID] = NO_ID,
		                              [LABEL_TID] = NO_ID,
		                              [LABEL_CPU] = NO_ID,
		                              [LABEL_MISPREDICTED] = NO_ID } };

	for (size_t i = 0; i < sample->n_label; i++) {
		const char *const key = import_string(samples->import, sample->label[i]->key);

		for (enum pprof_label label = 0; label < LABEL_COUNT; label++) {
			if (key == samples->keys[label] && sample->label[i]->str)
				labels.texts[label] = import_string(samples->import, sample->label[i]->str);
			else if (key == samples->keys[label])
				labels.numbers[label] = sample->label[i]->num;
		}
	}
	return labels;
}

static uint32_t task_of(struct sample_import *samples, const struct labels *labels)
{
	struct archive *const archive = samples->import->archive;
	const char *const process = labels->texts[LABEL_PROCESS] ? labels->texts[LABEL_PROCESS] : samples->program;
	struct archived_task task = { .labels = { .host = labels->texts[LABEL_HOST],
		                                  .pid = (int32_t)labels->numbers[LABEL_PID],
		                                  .tid = (int32_t)labels->numbers[LABEL_TID] },
		                      .cgroup = labels->texts[LABEL_CGROUP] };
	const uint64_t index = (uint64_t)labels->numbers[LABEL_TASK];
	bool added;

	text_copy(task.labels.comm, COMM_SIZE,
	          labels->texts[LABEL_THREAD] ? labels->texts[LABEL_THREAD]
	          : samples->import->notes    ? ""
	                                      : process);
	text_copy(task.labels.process_comm, COMM_SIZE, process);
	if (samples->import->notes) {
		if (!import_check(samples->import, index < archive->task_labels.count))
			return 0;
		task.labels.process = archive->task_labels.items[index].labels.process;
		task.labels.thread = archive->task_labels.items[index].labels.thread;
		archive->task_labels.items[index].labels = task.labels;
		archive->task_labels.items[index].cgroup = task.cgroup;
		return (uint32_t)index;
	}
	task.labels.process =
		hash_string(hash_word((uintptr_t)labels->texts[LABEL_HOST], (uint64_t)task.labels.pid), process) | 1;
	task.labels.thread = hash_word(task.labels.process, (uint64_t)task.labels.tid) | 1;

	const uint64_t hash = hash_bytes((uintptr_t)task.cgroup, &task.labels, sizeof(task.labels));
	struct entry *const entry = map_insert(&samples->task_labels, &hash, &added);
	if (added) {
		entry->index = (uint32_t)archive->task_labels.count;
		vector_push(&archive->task_labels, task);
	}
	return entry->index;
}

static uint32_t slice_of(struct import *import, uint64_t time_ns)
{
	const struct archived_slice *const slices = import->archive->slices.items;
	size_t low = 0, high = import->notes ? import->archive->slices.count : 0;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (slices[middle].to_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	import_check(import, low != import->archive->slices.count);
	return (uint32_t)low;
}

/*
 * Lists a sample's archive locations, innermost first, and returns their number. It stops at one more than a cell and
 * its stack can hold, so that the caller can tell that the stack is too deep.
 */
static uint32_t list_locations(struct sample_import *samples, const Pprof__Sample *sample,
                               uint32_t locations[MAX_STACK_DEPTH + 2])
{
	uint32_t count = 0;

	for (size_t i = 0; i < MAX(sample->n_location_id, 1); i++) {
		const uint64_t id = sample->n_location_id ? sample->location_id[i] : 0;
		const struct imported_location *const location = map_find(samples->locations, &id);

		import_check(samples->import, location);
		for (uint32_t at = 0; location && at < location->count && count < MAX_STACK_DEPTH + 2; at++)
			locations[count++] = location->first + at;
	}
	return count;
}

static void add_stack(struct sample_import *samples, const Pprof__Sample *sample, const struct labels *labels,
                      struct archived_cell *cell)
{
	struct archive *const archive = samples->import->archive;
	uint32_t locations[MAX_STACK_DEPTH + 2];
	const uint32_t count = list_locations(samples, sample, locations),
		       depth = MIN(count - 1, (uint32_t)MAX_STACK_DEPTH);
	struct archived_stack stack = { (uint32_t)archive->frames.count, depth,
		                        (uint32_t)CLAMP(labels->numbers[LABEL_BELOW], 0, depth),
		                        count > depth + 1 ? STACK_TOO_DEEP : STACK_COMPLETE };
	bool added;

	if (!count)
		return;
	for (enum stack_end end = 0; labels->texts[LABEL_STACK] && end < STACK_END_COUNT; end++)
		stack.end = strcmp(labels->texts[LABEL_STACK], stack_end_infos[end].name) == 0 ? end : stack.end;
	cell->location = locations[stack.callee_depth];
	if (samples->import->notes && !labels->texts[LABEL_STACK])
		return;
	memmove(locations + stack.callee_depth, locations + stack.callee_depth + 1,
	        (depth - stack.callee_depth) * sizeof(*locations));

	const uint64_t hash = hash_bytes(hash_word(stack.callee_depth, (uint64_t)stack.end << 32 | depth), locations,
	                                 depth * sizeof(*locations));
	struct entry *const entry = map_insert(&samples->stacks, &hash, &added);
	if (added) {
		entry->index = (uint32_t)archive->stacks.count;
		vector_push(&archive->stacks, stack);
		vector_append(&archive->frames, locations, depth);
	}
	cell->stack = entry->index;
}

static void add_detail(const struct labels *labels, struct archived_cell *cell)
{
	const char *const *const texts = labels->texts;
	const int64_t mispredicted = labels->numbers[LABEL_MISPREDICTED];

	cell->attr.reason = wait_reason_of_name(texts[LABEL_REASON]);
	cell->attr.waker_tid = (int32_t)labels->numbers[LABEL_WAKER_TID];
	for (enum attr_text text = TEXT_SYSCALL; text < TEXT_COUNT; text++)
		cell->attr.texts[text] = texts[pprof_label_of_text(text)];
	cell->attr.texts[TEXT_NAME] = texts[texts[LABEL_DATA] ? LABEL_DATA : LABEL_FROM];
	cell->attr.texts[TEXT_OTHER] = texts[texts[LABEL_DATA] ? LABEL_OWNER : LABEL_TO];
	cell->attr.hardware = (struct mem_branch_info){
		.latency = (uint32_t)labels->numbers[LABEL_LATENCY],
		.kind = texts[LABEL_DATA]   ? SAMPLE_ATTR_DATA
		        : texts[LABEL_FROM] ? SAMPLE_ATTR_BRANCH
		                            : SAMPLE_ATTR_NONE,
		.outcome = mispredicted < 0 ? OUTCOME_UNKNOWN
		           : mispredicted   ? OUTCOME_MISPREDICTED
		                            : OUTCOME_PREDICTED,
	};
	for (uint8_t level = 0; texts[LABEL_LEVEL] && level < MEMORY_LEVEL_COUNT; level++)
		cell->attr.hardware.level =
			strcmp(texts[LABEL_LEVEL], memory_level_name(level)) == 0 ? level : cell->attr.hardware.level;
}

static bool add_cell(struct sample_import *samples, struct archived_cell cell, const struct labels *labels,
                     int64_t count, int64_t sum, struct error *error)
{
	__typeof__(**samples->totals) *const total =
		&samples->totals[cell.role == CELL_OF_CODE ? CELL_WHOLE : cell.role][cell.event];
	const double spread = 1 + (double)MAX(labels->numbers[LABEL_SPREAD], 1 - (int64_t)SPREAD_UNIT) / SPREAD_UNIT;

	if (sum < 0 || count < 0) {
		samples->negative_events |= EVENT_BIT(cell.event);
		return true;
	}
	if (__builtin_add_overflow(total->samples, MAX(count, sum != 0), &total->samples) ||
	    __builtin_add_overflow(total->sum, sum, &total->sum))
		return FAIL(error, ERROR_SYSTEM, "its values add up to more than the limit of 2^63 - 1");
	/*
	 * In ptop's own files a cell may have no samples, as that of the row [unsampled] does. In other files it has at
	 * least one.
	 */
	cell.weight = (struct weight){ (uint64_t)MAX(count, !samples->import->notes), (uint64_t)sum,
		                       (double)sum * (double)sum / (double)MAX(count, 1) * spread };
	if (cell.role == CELL_OF_TIMING)
		cell.durations = (struct durations){ (uint64_t)count, (uint64_t)sum,
			                             (uint64_t)CLAMP(labels->numbers[LABEL_LONGEST], 0, sum) };
	if (sum || count)
		vector_push(&samples->import->archive->cells, cell);
	return true;
}

static bool add_sample(struct sample_import *samples, const Pprof__Sample *sample, struct error *error)
{
	struct import *const import = samples->import;
	struct archive *const archive = import->archive;
	const struct labels labels = labels_of(samples, sample);
	struct archived_cell cell = {
		.slice = slice_of(import, (uint64_t)labels.numbers[LABEL_TIME]),
		.task = task_of(samples, &labels),
		.stack = NO_STACK,
		.cpu = (uint64_t)labels.numbers[LABEL_CPU] < MAX_CPUS ? (uint16_t)labels.numbers[LABEL_CPU] : NO_CPU,
		.role = import->notes ? (enum cell_role)CLAMP(labels.numbers[LABEL_ROLE], 0, CELL_ROLE_COUNT - 1)
		                      : CELL_WHOLE,
		.is_coarse = import->notes && labels.numbers[LABEL_COARSE],
		.is_cpu_apart = import->notes && labels.numbers[LABEL_CPU_APART],
		.counts_for_dso = labels.numbers[LABEL_DSO]
	};

	for (uint8_t kind = 0; labels.texts[LABEL_WAIT] && kind < WAIT_KIND_COUNT; kind++)
		cell.attr.wait = strcmp(labels.texts[LABEL_WAIT], wait_kind_name(kind)) == 0 ? kind : cell.attr.wait;
	if (import->notes)
		add_detail(&labels, &cell);
	add_stack(samples, sample, &labels, &cell);
	import_check(import, sample->n_value == import->file.tables->n_sample_type);
	for (; cell.event < archive->events.count && !import->is_damaged; cell.event++) {
		const int32_t counted = samples->values[cell.event].samples;
		const bool is_in_labels = cell.role > CELL_OF_CODE && labels.numbers[LABEL_EVENT] == cell.event;
		const int64_t sum =
			is_in_labels ? labels.numbers[LABEL_SUM] : sample->value[samples->values[cell.event].total];
		const int64_t count = is_in_labels  ? labels.numbers[LABEL_SAMPLES]
		                      : counted < 0 ? sum != 0
		                                    : sample->value[counted];

		if (!add_cell(samples, cell, &labels, count, sum, error))
			return false;
	}
	return (archive->cells.count <= MAX_CELLS && archive->frames.count <= MAX_FRAMES) ||
	       FAIL(error, ERROR_SYSTEM, "it is too large: the limits are 16 million values and 256 million frames");
}

bool import_samples(struct import *import, const struct map *locations, const struct value_indexes *values,
                    uint64_t *negative_events, struct error *error)
{
	const struct archive *const archive = import->archive;
	struct sample_import samples = { .import = import,
		                         .locations = locations,
		                         .values = values,
		                         .program = import->notes || !archive->dsos.count
		                                            ? ""
		                                            : basename(archive->dsos.items->path) };
	struct cursor rest = cursor_over(import->file.samples.items, import->file.samples.count);
	bool ok = true;

	map_init(&samples.stacks, sizeof(uint64_t), sizeof(struct entry));
	map_init(&samples.task_labels, sizeof(uint64_t), sizeof(struct entry));
	for (enum pprof_label label = 0; label < LABEL_COUNT; label++)
		samples.keys[label] = strings_intern(&import->archive->strings, pprof_label_key(label));
	while (ok && rest.left && !import->is_damaged) {
		const uint32_t size = cursor_u32(&rest);
		Pprof__Sample *const sample = pprof__sample__unpack(NULL, size, cursor_take(&rest, size));

		import_check(import, sample);
		ok = !sample || add_sample(&samples, sample, error);
		if (sample)
			pprof__sample__free_unpacked(sample, NULL);
	}
	map_deinit(&samples.stacks);
	map_deinit(&samples.task_labels);
	*negative_events = samples.negative_events;
	return ok;
}
