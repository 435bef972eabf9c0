#include "events/trace/records.h"

#include "src/base/cpus.h"

/* PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, which kernel headers have only from Linux 5.13. */
enum {
	AUX_FLAG_RAW = 0x100
};

/* The task and the CPU are in the trailer that sample_id_all adds. */
static bool read_trailer(const struct perf_event_header *record, const struct record_layout *layout,
                         struct trace_record *trace)
{
	const uint64_t fields = layout->lacks_sample_id ? 0 : layout->sample_type;
	const uint64_t before_cpu = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
	const size_t size =
		sizeof(uint64_t) * (size_t)__builtin_popcountll(fields & (PERF_SAMPLE_TID | before_cpu |
	                                                                  PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));

	cursor_take(&body, body.left - size);
	trace->pid = fields & PERF_SAMPLE_TID ? cursor_s32(&body) : -1;
	trace->tid = fields & PERF_SAMPLE_TID ? cursor_s32(&body) : -1;
	cursor_take(&body, sizeof(uint64_t) * (size_t)__builtin_popcountll(fields & before_cpu));

	const uint32_t cpu = fields & PERF_SAMPLE_CPU ? cursor_u32(&body) : NO_CPU;
	trace->cpu = cpu < MAX_CPUS ? (int32_t)cpu : NO_CPU;
	trace->time_ns = record_time_ns(record, layout);
	return !body.failed;
}

static bool read_aux(struct cursor body, struct trace_record *trace)
{
	trace->kind = TRACE_PIECE;
	trace->address = cursor_u64(&body);
	trace->size = (size_t)cursor_u64(&body);

	const uint64_t flags = cursor_u64(&body);
	trace->is_raw = flags & AUX_FLAG_RAW;
	trace->has_overflow = flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
	return !body.failed && !(flags & PERF_AUX_FLAG_OVERWRITE);
}

static bool read_poke(struct cursor body, struct trace_record *trace)
{
	trace->kind = TRACE_POKE;
	trace->address = cursor_u64(&body);
	trace->old_size = cursor_u16(&body);
	trace->size = trace->old_size + cursor_u16(&body);

	const void *const bytes = cursor_take(&body, trace->size);
	if (!body.failed)
		trace->bytes = memcpy(emalloc(trace->size), bytes, trace->size);
	return !body.failed;
}

bool record_to_trace(const struct perf_event_header *record, const struct record_layout *layout,
                     struct trace_record *trace)
{
	const struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));

	*trace = (struct trace_record){ .kind = TRACE_SWITCH };
	if (!read_trailer(record, layout, trace))
		return false;
	if (record->type == PERF_RECORD_AUX)
		return read_aux(body, trace);
	if (record->type == PERF_RECORD_TEXT_POKE)
		return read_poke(body, trace);
	return record->type == PERF_RECORD_SWITCH_CPU_WIDE && record->misc & PERF_RECORD_MISC_SWITCH_OUT;
}
