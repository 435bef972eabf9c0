#include "events/record.h"

#include <sys/sysmacros.h>

/* The fields that can follow the time in the trailer of a record that is no sample. */
#define AFTER_TIME (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

#define KNOWN_FIELDS                                                                                                   \
	(AFTER_TIME | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |    \
	 PERF_SAMPLE_CGROUP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

static struct cursor body_of(const struct perf_event_header *record)
{
	return cursor_over(record + 1, record->size - sizeof(*record));
}

/* The bytes that these eight-byte fields take. */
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

uint64_t record_time_ns(const struct perf_event_header *record, const struct source *source)
{
	if (!(source->sample_type & PERF_SAMPLE_TIME))
		return 0;
	return word_before_end(record, size_of(source->sample_type & (PERF_SAMPLE_TIME | AFTER_TIME)));
}

uint64_t record_lost_count(const struct perf_event_header *record)
{
	struct cursor body = body_of(record);

	if (record->type == PERF_RECORD_LOST)
		cursor_u64(&body); /* id */
	return cursor_u64(&body);
}

bool record_is_change(const struct perf_event_header *record)
{
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_COMM:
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
	const size_t size = (size_t)MIN(count, UINT16_MAX) * sizeof(uint64_t);
	const void *const words = cursor_take(body, size);

	return cursor_over(words, words ? size : 0);
}

static void read_stack(struct cursor *body, const struct source *source, struct sample *sample)
{
	const uint64_t fields = source->sample_type;

	sample->chain = take_words(body, fields & PERF_SAMPLE_CALLCHAIN ? cursor_u64(body) : 0);
	sample->abi = fields & PERF_SAMPLE_REGS_USER ? cursor_u64(body) : PERF_SAMPLE_REGS_ABI_NONE;
	sample->registers = take_words(body, sample->abi ? source->register_count : 0);
	sample->memory = take_words(body, fields & PERF_SAMPLE_STACK_USER ? cursor_u64(body) / sizeof(uint64_t) : 0);
	sample->memory_room = sample->memory.left;

	const uint64_t filled = sample->memory_room ? cursor_u64(body) : 0;
	sample->memory.left = (size_t)MIN(filled, sample->memory_room);
	sample->memory_is_full = filled >= sample->memory_room;
}

bool record_to_switch(const struct perf_event_header *record, const struct source *source, struct sample *sample)
{
	struct cursor body = body_of(record);

	*sample = (struct sample){ .time_ns = record_time_ns(record, source) };
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		cursor_u64(&body); /* the other task */
	sample->pid = cursor_s32(&body);
	sample->tid = cursor_s32(&body);
	return !body.failed && source->sample_type & PERF_SAMPLE_TID;
}

bool record_to_sample(const struct perf_event_header *record, const struct source *source, struct sample *sample)
{
	const uint64_t fields = source->sample_type;
	struct cursor body = body_of(record);

	sample->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		cursor_u64(&body);
	sample->ip = fields & PERF_SAMPLE_IP ? cursor_u64(&body) : 0;
	sample->pid = fields & PERF_SAMPLE_TID ? cursor_s32(&body) : -1;
	sample->tid = fields & PERF_SAMPLE_TID ? cursor_s32(&body) : -1;
	sample->time_ns = fields & PERF_SAMPLE_TIME ? cursor_u64(&body) : 0;
	cursor_take(&body,
	            size_of(fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));
	sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : source->period;
	read_stack(&body, source, sample);
	sample->cgroup = fields & PERF_SAMPLE_CGROUP ? cursor_u64(&body) : 0;
	return !body.failed && !(fields & ~(uint64_t)KNOWN_FIELDS);
}

static void read_task(struct cursor *body, struct change *change)
{
	change->pid = cursor_s32(body);
	change->parent.pid = cursor_s32(body);
	change->tid = cursor_s32(body);
	change->parent.tid = cursor_s32(body);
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

static void read_map(struct cursor *body, uint16_t misc, struct change *change)
{
	change->pid = cursor_s32(body);
	change->tid = cursor_s32(body);
	change->map.start = cursor_u64(body);
	change->map.end = change->map.start + cursor_u64(body);
	change->map.offset = cursor_u64(body);
	read_identity(body, misc & PERF_RECORD_MISC_MMAP_BUILD_ID, &change->map.file);
	cursor_u64(body); /* protection and flags */
}

static void read_ksymbol(struct cursor *body, struct change *change)
{
	change->ksymbol.start = cursor_u64(body);
	change->ksymbol.end = change->ksymbol.start + cursor_u32(body);
	change->ksymbol.is_bpf = cursor_u16(body) == PERF_RECORD_KSYMBOL_TYPE_BPF;
	change->kind =
		cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? CHANGE_KSYMBOL_REMOVE : CHANGE_KSYMBOL_ADD;
}

bool record_to_change(const struct perf_event_header *record, const struct source *source, struct change *change)
{
	struct cursor body = body_of(record);

	memset(change, 0, sizeof(*change));
	change->time_ns = record_time_ns(record, source);
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		change->kind = record->type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
		read_task(&body, change);
		return !body.failed;
	case PERF_RECORD_COMM:
		change->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_COMM;
		change->pid = cursor_s32(&body);
		change->tid = cursor_s32(&body);
		break;
	case PERF_RECORD_MMAP2:
		change->kind = CHANGE_MAP;
		read_map(&body, record->misc, change);
		break;
	case PERF_RECORD_KSYMBOL:
		read_ksymbol(&body, change);
		break;
	case PERF_RECORD_CGROUP:
		change->kind = CHANGE_CGROUP;
		change->cgroup = cursor_u64(&body);
		break;
	default:
		return false;
	}

	const char *const name = cursor_string(&body);
	if (body.failed)
		return false;
	change->name = estrdup(name);
	return true;
}
