#include "events/reader/sample_queue.h"

#include "src/base/clock.h"

/* The limit on raw stacks in a batch. It is reached only while the collector waits for a starved reader. */
#define MAX_BATCH_STACK_BYTES (16 * MIB)

/* Frames that are further than this from a sample in time belong to another sample, which was lost. */
#define MAX_FRAMES_AGE_NS (5 * MILLISECOND)

/* In the `misc` of a queued sample. The kernel has no use for the bit there. */
#define MISC_IS_UNWOUND PERF_RECORD_MISC_SWITCH_OUT

/* Queues the sample with `content` in place of its stack. `room` is at least that large, and is whole words. */
static bool push_with(const struct ring *queue, const struct perf_event_header *record, const struct sample *sample,
                      struct cursor content, uint64_t room, uint16_t misc)
{
	const uint8_t *const start = (const uint8_t *)record, *const memory = sample->memory.next;
	const struct perf_event_header header = { record->type, misc,
		                                  (uint16_t)(record->size - (sample->memory_room - room)) };
	const uint64_t filled = content.left;

	if (ring_used(queue) + header.size > queue->size - queue->size / 8)
		return false;
	if (!sample->memory_room)
		return ring_push(queue, record);

	const uint8_t *const rest = memory + sample->memory_room + sizeof(filled);
	const struct ring_part parts[] = {
		{ &header, sizeof(header) }, { record + 1, (size_t)(memory - start) - sizeof(header) - sizeof(room) },
		{ &room, sizeof(room) },     { content.next, (size_t)room },
		{ &filled, sizeof(filled) }, { rest, record->size - (size_t)(rest - start) },
	};
	return ring_push_parts(queue, parts, ARRAY_SIZE(parts));
}

/* The kernel reserves the full requested stack size in each sample. The unfilled part is not copied to the queue. */
bool sample_queue_push_sample(const struct ring *queue, const struct perf_event_header *record,
                              const struct sample *sample)
{
	return push_with(queue, record, sample, sample->memory,
	                 MIN((sample->memory.left / sizeof(uint64_t) + 1) * sizeof(uint64_t), sample->memory_room),
	                 record->misc & (uint16_t)~MISC_IS_UNWOUND);
}

bool sample_queue_push_unwound(const struct ring *queue, const struct perf_event_header *record,
                               const struct sample *sample, const struct raw_frame *frames, size_t count)
{
	const size_t size = count * sizeof(*frames);

	return size <= sample->memory_room &&
	       push_with(queue, record, sample, cursor_over(frames, size), size, record->misc | MISC_IS_UNWOUND);
}

bool sample_queue_push_switch(const struct ring *queue, const struct perf_event_header *record,
                              const struct record_layout *layout)
{
	return (layout->only_ends_waits && record->misc & PERF_RECORD_MISC_SWITCH_OUT) || ring_push(queue, record);
}

static enum entry_kind kind_of_switch(const struct perf_event_header *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return ENTRY_RESUMES;
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? ENTRY_IS_PREEMPTED : ENTRY_BLOCKS;
}

static struct histogram_entry entry_of(const struct sample *sample, const struct record_layout *layout)
{
	struct histogram_entry entry = { 0 };

	sample_queue_set_key(&entry.key, sample, layout);
	histogram_entry_add_sample(&entry, sample->time_ns, sample->period);
	return entry;
}

void sample_queue_add_sample(struct sample_batch *batch, const struct sample *sample,
                             const struct record_layout *layout, bool has_room)
{
	const bool has_stack = record_layout_has_stacks(layout);
	struct histogram_entry entry = entry_of(sample, layout);

	entry.key.lost_stack = record_layout_keeps_stacks(layout) && !has_room;
	entry.kind = layout->is_wait ? ENTRY_SWITCH_SAMPLE : ENTRY_SAMPLES;
	entry.raw_stack = has_stack && has_room ? raw_stack_create(sample, layout) : NULL;
	if (layout->has_addresses) {
		entry.address = sample->address;
		entry.hardware = (struct mem_branch_info){ .latency = (uint32_t)sample->latency,
			                                   .kind = SAMPLE_ATTR_DATA,
			                                   .level = (uint8_t)memory_level_of(sample->data_source) };
	}
	vector_push(&batch->entries, entry);
	batch->raw_stack_bytes += raw_stack_size(entry.raw_stack);
	batch->is_ordered |= layout->is_wait || layout->needs_times;
}

void sample_queue_add_branches(struct sample_batch *batch, const struct sample *sample,
                               const struct record_layout *layout)
{
	struct histogram_entry entry = entry_of(sample, layout);
	struct sample_branch branch;

	entry.key.event = (uint8_t)layout->branch_event;
	entry.weight = (struct weight){ 1, 1, 1 };
	entry.hardware.kind = SAMPLE_ATTR_BRANCH;
	for (struct cursor branches = sample->branches;
	     record_layout_has_branches(layout) && sample_next_branch(&branches, &branch);) {
		entry.key.ip = branch.from;
		if (sample->mode == MODE_USER || sample->mode == MODE_KERNEL)
			entry.key.mode = address_is_kernel(branch.from) ? MODE_KERNEL : MODE_USER;
		entry.address = branch.to;
		entry.hardware.outcome = branch.is_mispredicted ? OUTCOME_MISPREDICTED
		                         : branch.is_predicted  ? OUTCOME_PREDICTED
		                                                : OUTCOME_UNKNOWN;
		if (branch.from || branch.to)
			vector_push(&batch->entries, entry);
	}
}

/* Fills in the entry from a BPF switch record, with or without a cause. Returns false if it is invalid or not needed.
 */
static bool read_bpf_switch(const struct sample *sample, const struct record_layout *layout,
                            struct histogram_entry *entry)
{
	static const enum entry_kind kinds[] = { [SWITCH_BLOCKS] = ENTRY_BLOCKS,
		                                 [SWITCH_IS_PREEMPTED] = ENTRY_IS_PREEMPTED,
		                                 [SWITCH_IS_WOKEN] = ENTRY_IS_WOKEN,
		                                 [SWITCH_RESUMES] = ENTRY_RESUMES,
		                                 [SWITCH_IS_WAKING] = ENTRY_IS_WAKING };
	struct cursor raw = sample->raw;
	struct cause_record record = { 0 };

	cursor_read(&raw, &record, raw.left < sizeof(record) ? sizeof(record.header) : sizeof(record));
	if (raw.failed || record.header.kind >= ARRAY_SIZE(kinds))
		return false;
	entry->key.pid = record.header.pid;
	entry->key.tid = record.header.tid;
	entry->key.mode = MODE_UNKNOWN;
	entry->kind = kinds[record.header.kind];
	if (entry->kind == ENTRY_BLOCKS)
		entry->cause = record.cause;
	else
		entry->waker = record.waker;
	return !layout->only_ends_waits || record.header.kind >= SWITCH_IS_WOKEN;
}

/* The data of a tracepoint starts with eight bytes that all tracepoints have. */
static bool read_syscall(const struct sample *sample, const struct record_layout *layout, struct histogram_entry *entry)
{
	struct cursor raw = sample->raw;

	if (layout->syscall_records == SYSCALL_RECORDS_SAMPLES) {
		entry->kind = ENTRY_SYSCALL_SAMPLE;
		cursor_read(&raw, &entry->syscall_sample, sizeof(entry->syscall_sample));
	} else {
		entry->kind =
			layout->syscall_records == SYSCALL_RECORDS_EXITS ? ENTRY_SYSCALL_EXITS : ENTRY_SYSCALL_ENTERS;
		cursor_u64(&raw);
		cursor_read(&raw, &entry->traced, sizeof(entry->traced));
	}
	return !raw.failed;
}

struct cursor sample_queue_runtime_record(const struct sample *sample, struct runtime_record *header)
{
	struct cursor start = sample->raw, whole = sample->raw;

	cursor_read(&start, header, sizeof(*header));
	return cursor_split(&whole, header->size < sizeof(*header) ? 0 : header->size);
}

static void take_runtime_record(const struct sample *sample, struct held_frames *held, struct sample_batch *batch)
{
	struct runtime_record header;
	const struct cursor record = sample_queue_runtime_record(sample, &header);

	if (header.kind == RUNTIME_RECORD_CODE) {
		vector_append(&batch->descriptions, record.next, record.left);
		return;
	}
	vector_splice(&held->record, 0, held->record.count, record.next, record.left);
	held->tid = sample->tid;
	held->time_ns = sample->time_ns;
}

/* Gives the batch's last entry the held frames, if they are those of its sample. */
static void add_held_frames(const struct sample *sample, struct held_frames *held, bool has_room,
                            struct sample_batch *batch)
{
	if (has_room && held->record.count && held->tid == sample->tid &&
	    MAX(held->time_ns, sample->time_ns) - MIN(held->time_ns, sample->time_ns) < MAX_FRAMES_AGE_NS)
		sample_batch_add_frames(batch, &batch->entries.items[batch->entries.count - 1],
		                        cursor_over(held->record.items, held->record.count));
	held->record.count = 0;
}

static void take_one(const struct perf_event_header *record, const struct record_layout *layout, int32_t cpu,
                     struct held_frames *held, struct sample_batch *batch)
{
	const bool is_sample = record->type == PERF_RECORD_SAMPLE,
		   has_room = batch->raw_stack_bytes < MAX_BATCH_STACK_BYTES;
	struct sample sample;

	if (!(is_sample ? record_to_sample(record, layout, &sample) : record_to_switch(record, layout, &sample)))
		return;
	sample.cpu = (uint32_t)cpu;
	if (is_sample && !layout->is_bpf_output && !layout->syscall_records) {
		sample_queue_add_sample(batch, &sample, layout, has_room);
		if (has_room && sample.memory_room && record->misc & MISC_IS_UNWOUND)
			batch->entries.items[batch->entries.count - 1].raw_stack->is_unwound = true;
		add_held_frames(&sample, held, has_room, batch);
		sample_queue_add_branches(batch, &sample, layout);
		return;
	}
	if (is_sample && layout->is_runtime_output) {
		take_runtime_record(&sample, held, batch);
		return;
	}

	struct histogram_entry entry = { .first_ns = sample.time_ns,
		                         .last_ns = sample.time_ns,
		                         .kind = kind_of_switch(record) };
	const bool has_stack = is_sample && record_layout_has_stacks(layout);

	sample_queue_set_key(&entry.key, &sample, layout);
	if (is_sample && !(layout->syscall_records ? read_syscall : read_bpf_switch)(&sample, layout, &entry))
		return;
	entry.raw_stack = has_stack && has_room ? raw_stack_create(&sample, layout) : NULL;
	vector_push(&batch->entries, entry);
	batch->raw_stack_bytes += raw_stack_size(entry.raw_stack);
	batch->is_ordered = true;
	if (has_stack)
		add_held_frames(&sample, held, has_room, batch);
}

void sample_queue_take(const struct ring *queue, const struct id_table *id_table, int32_t cpu, struct held_frames *held,
                       struct sample_batch *batch)
{
	struct ring_view view = ring_begin(queue);
	struct ring_scratch scratch;
	bool damaged = false; /* stays false: the reader has checked every size */

	for (const struct perf_event_header *record; (record = ring_peek(&view, &scratch, &damaged));) {
		take_one(record, id_table_find(id_table, record_id(record)), cpu, held, batch);
		ring_advance(&view, record);
	}
	ring_commit(&view);
}
