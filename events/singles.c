#include "events/singles.h"

#include "events/bpf/shared.h"

/* Only while the collector waits for a starved reader do traces pile up so. */
#define MAX_HARVESTED_BYTES (16 * MIB)

/* The kernel makes room for all that was asked for, however little of it the stack fills. That room stays behind. */
bool singles_push_sample(const struct ring *queue, const struct perf_event_header *record, const struct sample *sample)
{
	const uint8_t *const start = (const uint8_t *)record, *const memory = sample->memory.next;
	const uint64_t room = MIN((sample->memory.left / sizeof(uint64_t) + 1) * sizeof(uint64_t), sample->memory_room);
	struct perf_event_header header = *record;

	header.size = (uint16_t)(record->size - (sample->memory_room - room));
	if (ring_used(queue) + header.size > queue->size - queue->size / 8)
		return false;
	if (!sample->memory_room)
		return ring_push(queue, record);

	const struct ring_part parts[] = {
		{ &header, sizeof(header) },
		{ record + 1, (size_t)(memory - start) - sizeof(header) - sizeof(room) },
		{ &room, sizeof(room) },
		{ memory, (size_t)room },
		{ memory + sample->memory_room, record->size - (size_t)(memory - start) - sample->memory_room },
	};
	return ring_push_parts(queue, parts, ARRAY_SIZE(parts));
}

bool singles_push_switch(const struct ring *queue, const struct perf_event_header *record, const struct source *source)
{
	return (source->only_ends_waits && record->misc & PERF_RECORD_MISC_SWITCH_OUT) || ring_push(queue, record);
}

static enum entry_kind kind_of_switch(const struct perf_event_header *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return ENTRY_RESUMES;
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? ENTRY_IS_PREEMPTED : ENTRY_BLOCKS;
}

static struct histogram_entry entry_of(const struct sample *sample, const struct source *source)
{
	struct histogram_entry entry = { 0 };

	singles_set_key(&entry.key, sample, source);
	entry_count(&entry, sample->time_ns, sample->period);
	return entry;
}

void singles_add_sample(struct harvest *harvest, const struct sample *sample, const struct source *source,
                        bool has_room)
{
	const bool has_stack = source_has_stacks(source);
	struct histogram_entry entry = entry_of(sample, source);

	entry.key.lost_stack = has_stack && !has_room;
	entry.kind = source->is_wait ? ENTRY_LEAVES : ENTRY_SAMPLES;
	entry.trace = has_stack && has_room ? trace_create(sample, source) : NULL;
	if (source->has_addresses) {
		entry.address = sample->address;
		entry.detail = (struct detail_facts){ .latency = (uint32_t)sample->latency,
			                              .kind = DETAIL_DATA,
			                              .level = (uint8_t)memory_level_of(sample->data_source) };
	}
	vector_push(&harvest->entries, entry);
	harvest->trace_bytes += trace_size(entry.trace);
	harvest->is_ordered |= source->is_wait;
}

void singles_add_branches(struct harvest *harvest, const struct sample *sample, const struct source *source)
{
	struct histogram_entry entry = entry_of(sample, source);
	struct sample_branch branch;

	entry.key.event = (uint8_t)source->branch_event;
	entry.weight = (struct weight){ 1, 1, 1 };
	entry.detail.kind = DETAIL_BRANCH;
	for (struct cursor branches = sample->branches;
	     source_has_branches(source) && sample_next_branch(&branches, &branch);) {
		entry.key.ip = branch.from;
		if (sample->mode == MODE_USER || sample->mode == MODE_KERNEL)
			entry.key.mode = address_is_of_kernel(branch.from) ? MODE_KERNEL : MODE_USER;
		entry.address = branch.to;
		entry.detail.outcome = branch.is_mispredicted ? OUTCOME_MISPREDICTED
		                       : branch.is_predicted  ? OUTCOME_PREDICTED
		                                              : OUTCOME_UNKNOWN;
		if (branch.from || branch.to)
			vector_push(&harvest->entries, entry);
	}
}

/* False if it is of no use. */
static bool read_bpf_switch(const struct sample *sample, const struct source *source, struct histogram_entry *entry)
{
	static const enum entry_kind kinds[] = { [SWITCH_BLOCKS] = ENTRY_BLOCKS,
		                                 [SWITCH_IS_PREEMPTED] = ENTRY_IS_PREEMPTED,
		                                 [SWITCH_IS_WOKEN] = ENTRY_IS_WOKEN,
		                                 [SWITCH_RESUMES] = ENTRY_RESUMES };
	struct cursor raw = sample->raw;
	struct switch_record record;

	cursor_read(&raw, &record, sizeof(record));
	if (raw.failed || record.kind >= ARRAY_SIZE(kinds))
		return false;
	entry->key.pid = record.pid;
	entry->key.tid = record.tid;
	entry->key.mode = MODE_UNKNOWN;
	entry->kind = kinds[record.kind];
	return !source->only_ends_waits || record.kind >= SWITCH_IS_WOKEN;
}

static void take_one(const struct perf_event_header *record, const struct source *source, int32_t cpu,
                     struct harvest *harvest)
{
	const bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct sample sample;

	if (!(is_sample ? record_to_sample(record, source, &sample) : record_to_switch(record, source, &sample)))
		return;
	sample.cpu = (uint32_t)cpu;
	if (is_sample && !source->is_bpf_output) {
		singles_add_sample(harvest, &sample, source, harvest->trace_bytes < MAX_HARVESTED_BYTES);
		singles_add_branches(harvest, &sample, source);
		return;
	}

	struct histogram_entry entry = entry_of(&sample, source);
	entry.kind = kind_of_switch(record);
	if (is_sample && !read_bpf_switch(&sample, source, &entry))
		return;
	vector_push(&harvest->entries, entry);
	harvest->is_ordered = true;
}

void singles_take(const struct ring *queue, const struct sources *sources, int32_t cpu, struct harvest *harvest)
{
	struct ring_view view = ring_begin(queue);
	struct ring_scratch scratch;
	bool damaged = false; /* never: the reader has checked every size */

	for (const struct perf_event_header *record; (record = ring_peek(&view, &scratch, &damaged));) {
		take_one(record, sources_find(sources, record_id(record)), cpu, harvest);
		ring_advance(&view, record);
	}
	ring_commit(&view);
}
