#include "events/record/record.h"

#include <sys/sysmacros.h>

#include "src/base/cpus.h"

/* The fields that can follow the time in the sample_id trailer of a record that is not a sample. */
#define AFTER_TIME (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

#define BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define PLAIN_FIELDS ((uint64_t)(BEFORE_ID | AFTER_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CGROUP))

/* PERF_SAMPLE_BRANCH_COUNTERS, which older kernel headers lack. */
enum {
	BRANCH_COUNTERS = 1 << 19
};

enum {
	WORDS_PER_BRANCH = 3
};

static struct cursor body_of(const struct perf_event_header *record)
{
	return cursor_over(record + 1, record->size - sizeof(*record));
}

/* Returns the total size of a mask of eight-byte fields. */
static size_t size_of(uint64_t fields)
{
	return (size_t)__builtin_popcountll(fields) * sizeof(uint64_t);
}

static uint64_t word_before_end(const struct perf_event_header *record, size_t distance)
{
	struct cursor body = body_of(record);

	cursor_take(&body, body.left - distance);
	return cursor_u64(&body);
}

uint64_t record_id(const struct perf_event_header *record)
{
	struct cursor body = body_of(record);

	return record->type == PERF_RECORD_SAMPLE ? cursor_u64(&body) : word_before_end(record, sizeof(uint64_t));
}

struct record_layout record_layout_of_attr(const struct perf_event_attr *attr)
{
	return (struct record_layout){
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.branch_type = attr->branch_sample_type,
		.register_mask = attr->sample_regs_user,
		.period = attr->freq ? 1 : attr->sample_period,
		.stack_bytes = attr->sample_stack_user,
		.machine = MACHINE_HOST,
		.interrupt_registers = (uint8_t)__builtin_popcountll(attr->sample_regs_intr),
		.lacks_sample_id = !attr->sample_id_all,
		.has_addresses = attr->sample_type & PERF_SAMPLE_ADDR,
		.has_build_ids = attr->build_id,
		.has_skid = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT,
	};
}

uint64_t record_id_as(const struct perf_event_header *record, const struct record_layout *layout)
{
	const uint64_t fields = layout->sample_type;
	const bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct cursor body = body_of(record);

	if (!(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) || (!is_sample && layout->lacks_sample_id))
		return 0;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		return record_id(record);
	if (!is_sample)
		return word_before_end(record, size_of(fields & AFTER_TIME));
	cursor_take(&body, size_of(fields & BEFORE_ID));
	return cursor_u64(&body);
}

uint64_t record_time_ns(const struct perf_event_header *record, const struct record_layout *layout)
{
	if (!(layout->sample_type & PERF_SAMPLE_TIME) || layout->lacks_sample_id)
		return 0;
	return word_before_end(record, size_of(layout->sample_type & (PERF_SAMPLE_TIME | AFTER_TIME)));
}

uint64_t record_lost_count(const struct perf_event_header *record)
{
	struct cursor body = body_of(record);

	if (record->type == PERF_RECORD_LOST)
		cursor_u64(&body); /* id */
	return cursor_u64(&body);
}

bool record_is_sideband(const struct perf_event_header *record)
{
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_CGROUP:
		return true;
	default:
		return false;
	}
}

int32_t record_pid(const struct perf_event_header *record)
{
	struct cursor body = body_of(record);

	return cursor_s32(&body);
}

static struct cursor take_words(struct cursor *body, uint64_t count)
{
	return cursor_split(body, MIN(count, UINT16_MAX) * sizeof(uint64_t));
}

static uint64_t words_per_count(uint64_t format)
{
	return 1 + (uint64_t)__builtin_popcountll(format & (PERF_FORMAT_ID | READ_FORMAT_LOST |
	                                                    (format & PERF_FORMAT_GROUP ? 0 : READ_TIMES)));
}

static struct cursor take_counts(struct cursor *body, uint64_t format)
{
	const uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;

	cursor_take(body, format & PERF_FORMAT_GROUP ? size_of(format & READ_TIMES) : 0);
	return take_words(body, MIN(count, UINT16_MAX) * words_per_count(format));
}

bool sample_next_count(struct cursor *counts, const struct record_layout *layout, struct sample_count *count)
{
	const uint64_t format = layout->read_format;
	struct cursor words = take_words(counts, words_per_count(format));

	count->total = cursor_u64(&words);
	cursor_take(&words, format & PERF_FORMAT_GROUP ? 0 : size_of(format & READ_TIMES));
	count->id = format & PERF_FORMAT_ID ? cursor_u64(&words) : 0;
	return !words.failed;
}

static struct cursor take_branches(struct cursor *body, uint64_t type)
{
	const uint64_t count = cursor_u64(body);

	take_words(body, (type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0);

	const struct cursor branches = take_words(body, MIN(count, UINT16_MAX) * WORDS_PER_BRANCH);
	take_words(body, type & BRANCH_COUNTERS ? count : 0);
	return branches;
}

bool sample_next_branch(struct cursor *branches, struct sample_branch *branch)
{
	branch->from = cursor_u64(branches);
	branch->to = cursor_u64(branches);

	const uint64_t flags = cursor_u64(branches);
	branch->is_mispredicted = flags & 1;
	branch->is_predicted = flags & 2;
	return !branches->failed;
}

static void read_lists(struct cursor *body, const struct record_layout *layout, struct sample *sample)
{
	const uint64_t fields = layout->sample_type;

	sample->counts = fields & PERF_SAMPLE_READ ? take_counts(body, layout->read_format) : (struct cursor){ 0 };
	sample->chain = take_words(body, fields & PERF_SAMPLE_CALLCHAIN ? cursor_u64(body) : 0);
	sample->raw = cursor_split(body, fields & PERF_SAMPLE_RAW ? cursor_u32(body) : 0);
	sample->branches =
		fields & PERF_SAMPLE_BRANCH_STACK ? take_branches(body, layout->branch_type) : (struct cursor){ 0 };
}

/* Reads the fields from the weight to the cgroup. Later fields are ignored, so newer kernels may add more. */
static void read_end(struct cursor *body, const struct record_layout *layout, struct sample *sample)
{
	const uint64_t fields = layout->sample_type;

	sample->latency = fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT) ? cursor_u64(body) & UINT32_MAX : 0;
	sample->data_source = fields & PERF_SAMPLE_DATA_SRC ? cursor_u64(body) : 0;
	cursor_take(body, size_of(fields & PERF_SAMPLE_TRANSACTION));
	if (fields & PERF_SAMPLE_REGS_INTR && cursor_u64(body))
		take_words(body, layout->interrupt_registers);
	cursor_take(body, size_of(fields & PERF_SAMPLE_PHYS_ADDR));
	sample->cgroup = fields & PERF_SAMPLE_CGROUP ? cursor_u64(body) : 0;
}

static void read_stack(struct cursor *body, const struct record_layout *layout, struct sample *sample)
{
	const uint64_t fields = layout->sample_type;

	sample->abi = fields & PERF_SAMPLE_REGS_USER ? cursor_u64(body) : PERF_SAMPLE_REGS_ABI_NONE;
	sample->registers = take_words(body, sample->abi ? (uint64_t)__builtin_popcountll(layout->register_mask) : 0);
	sample->memory = take_words(body, fields & PERF_SAMPLE_STACK_USER ? cursor_u64(body) / sizeof(uint64_t) : 0);
	sample->memory_room = sample->memory.left;

	const uint64_t filled = sample->memory_room ? cursor_u64(body) : 0;
	sample->memory.left = (size_t)MIN(filled, sample->memory_room);
	sample->memory_is_full = filled >= sample->memory_room;
}

/*
 * Decodes a sample of perf's offcpu-time event. perf's BPF program writes it while another task runs, so the real
 * fields are in the raw data. The callchain's first word is a context marker.
 */
static bool read_off_cpu(struct sample *sample)
{
	struct cursor raw = sample->raw;

	sample->mode = MODE_USER;
	sample->pid = cursor_s32(&raw);
	sample->tid = cursor_s32(&raw);
	sample->period = cursor_u64(&raw);
	sample->chain = take_words(&raw, cursor_u64(&raw));
	sample->cgroup = cursor_u64(&raw);

	struct cursor chain = sample->chain;
	cursor_u64(&chain);
	sample->ip = cursor_u64(&chain);
	return !raw.failed;
}

bool record_to_deferred_chain(const struct perf_event_header *record, const struct record_layout *layout,
                              struct deferred_chain *chain)
{
	struct cursor body = body_of(record);

	chain->cookie = cursor_u64(&body);
	chain->addresses = take_words(&body, cursor_u64(&body));
	cursor_s32(&body); /* pid */
	chain->tid = cursor_s32(&body);
	chain->time_ns = record_time_ns(record, layout);
	return !body.failed && !layout->lacks_sample_id && layout->sample_type & PERF_SAMPLE_TID;
}

bool record_to_switch(const struct perf_event_header *record, const struct record_layout *layout, struct sample *sample)
{
	struct cursor body = body_of(record);

	*sample = (struct sample){ .time_ns = record_time_ns(record, layout) };
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		cursor_u64(&body); /* the other task */
	sample->pid = cursor_s32(&body);
	sample->tid = cursor_s32(&body);
	return !body.failed && layout->sample_type & PERF_SAMPLE_TID;
}

static inline __attribute__((always_inline)) bool read_sample(const struct perf_event_header *record,
                                                              const struct record_layout *layout, uint64_t fields,
                                                              struct sample *sample)
{
	struct cursor body = body_of(record);

	sample->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		cursor_u64(&body);
	sample->ip = fields & PERF_SAMPLE_IP ? cursor_u64(&body) : 0;
	sample->pid = fields & PERF_SAMPLE_TID ? cursor_s32(&body) : -1;
	sample->tid = fields & PERF_SAMPLE_TID ? cursor_s32(&body) : -1;
	sample->time_ns = fields & PERF_SAMPLE_TIME ? cursor_u64(&body) : 0;
	sample->address = fields & PERF_SAMPLE_ADDR ? cursor_u64(&body) : 0;
	cursor_take(&body, size_of(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	sample->cpu = fields & PERF_SAMPLE_CPU ? (uint32_t)cursor_u64(&body) : NO_CPU;
	sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : layout->period;

	if (!(fields & ~PLAIN_FIELDS)) {
		sample->counts = sample->raw = sample->branches = sample->chain = sample->registers = sample->memory =
			(struct cursor){ 0 };
		sample->memory_room = 0;
		sample->memory_is_full = false;
		sample->latency = sample->data_source = sample->abi = 0;
		sample->cgroup = fields & PERF_SAMPLE_CGROUP ? cursor_u64(&body) : 0;
		return !body.failed;
	}

	struct cursor rest = body;
	read_lists(&rest, layout, sample);
	read_stack(&rest, layout, sample);
	read_end(&rest, layout, sample);
	return !rest.failed && (!layout->is_off_cpu || read_off_cpu(sample));
}

/* The compiler specializes read_sample for each of the common layouts: perf record's and ptop's own. */
bool record_to_sample(const struct perf_event_header *record, const struct record_layout *layout, struct sample *sample)
{
	const uint64_t of_perf = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
	const uint64_t of_ptop = of_perf | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CGROUP;
	const uint64_t of_clock = of_ptop & ~(uint64_t)PERF_SAMPLE_PERIOD;

	if (layout->sample_type == of_perf)
		return read_sample(record, layout, of_perf, sample);
	if (layout->sample_type == of_clock)
		return read_sample(record, layout, of_clock, sample);
	if (layout->sample_type == of_ptop)
		return read_sample(record, layout, of_ptop, sample);
	return read_sample(record, layout, layout->sample_type, sample);
}

static void read_task(struct cursor *body, struct sideband_record *sideband)
{
	sideband->pid = cursor_s32(body);
	sideband->parent.pid = cursor_s32(body);
	sideband->tid = cursor_s32(body);
	sideband->parent.tid = cursor_s32(body);
}

static void read_identity(struct cursor *body, bool has_build_id, struct file_identity *file)
{
	if (has_build_id) {
		const uint8_t size = cursor_u8(body);

		cursor_take(body, 3);
		cursor_read(body, file->build_id.bytes, MAX_BUILD_ID);
		file->build_id.size = MIN(size, (uint8_t)MAX_BUILD_ID);
		memset(file->build_id.bytes + file->build_id.size, 0, MAX_BUILD_ID - file->build_id.size);
		return;
	}

	const uint32_t major = cursor_u32(body);
	file->device = makedev(major, cursor_u32(body));
	file->inode = cursor_u64(body);
	file->generation = cursor_u64(body);
}

/*
 * Returns whether an MMAP2 record has a build id. The flag alone is not enough: kernels from 5.12 may leave it set
 * after another event's record, though this record has a device and an inode. perf also sets it unrequested, in the
 * records that it synthesizes. Those are recognized by the size, as no disk has 16 or 20 as its major number.
 */
static bool has_build_id(struct cursor body, uint16_t misc, const struct record_layout *layout)
{
	const uint32_t size_or_major = cursor_u32(&body);

	return misc & PERF_RECORD_MISC_MMAP_BUILD_ID &&
	       (layout->has_build_ids || size_or_major == 16 || size_or_major == MAX_BUILD_ID);
}

static void read_map(struct cursor *body, const struct perf_event_header *record, const struct record_layout *layout,
                     struct sideband_record *sideband)
{
	const uint16_t misc = record->misc;

	sideband->kind = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == MODE_KERNEL ? SIDEBAND_KERNEL_MAP
	                 : misc & PERF_RECORD_MISC_MMAP_DATA                   ? SIDEBAND_DATA_MAP
	                                                                       : SIDEBAND_MAP;
	sideband->pid = cursor_s32(body);
	sideband->tid = cursor_s32(body);
	sideband->map.start = cursor_u64(body);
	sideband->map.end = sideband->map.start + cursor_u64(body);
	sideband->map.offset = cursor_u64(body);
	if (record->type == PERF_RECORD_MMAP)
		return;
	read_identity(body, has_build_id(*body, misc, layout), &sideband->map.file);
	cursor_u64(body); /* protection and flags */
}

static void read_ksymbol(struct cursor *body, struct sideband_record *sideband)
{
	sideband->ksymbol.start = cursor_u64(body);
	sideband->ksymbol.end = sideband->ksymbol.start + cursor_u32(body);
	sideband->ksymbol.is_bpf = cursor_u16(body) == PERF_RECORD_KSYMBOL_TYPE_BPF;
	sideband->kind = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? SIDEBAND_KSYMBOL_REMOVE
	                                                                         : SIDEBAND_KSYMBOL_ADD;
}

bool record_to_sideband(const struct perf_event_header *record, const struct record_layout *layout,
                        struct sideband_record *sideband)
{
	struct cursor body = body_of(record);

	memset(sideband, 0, sizeof(*sideband));
	sideband->time_ns = record_time_ns(record, layout);
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		sideband->kind = record->type == PERF_RECORD_FORK ? SIDEBAND_FORK : SIDEBAND_EXIT;
		read_task(&body, sideband);
		return !body.failed;
	case PERF_RECORD_COMM:
		sideband->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? SIDEBAND_EXEC : SIDEBAND_COMM;
		sideband->pid = cursor_s32(&body);
		sideband->tid = cursor_s32(&body);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_map(&body, record, layout, sideband);
		break;
	case PERF_RECORD_KSYMBOL:
		read_ksymbol(&body, sideband);
		break;
	case PERF_RECORD_CGROUP:
		sideband->kind = SIDEBAND_CGROUP;
		sideband->cgroup = cursor_u64(&body);
		break;
	default:
		return false;
	}

	sideband->name = cursor_string(&body);
	return !body.failed;
}
