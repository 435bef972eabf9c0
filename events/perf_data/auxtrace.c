#include "events/perf_data/auxtrace.h"

#include "events/trace/decode.h"
#include "src/base/cpus.h"

#define MAGIC_ETM4 UINT64_C(0x4040404040404040)
#define MAGIC_ETE UINT64_C(0x5050505050505050)
#define MAX_CHUNK_BYTES (512 * MIB) /* that wait for their AUX records */

enum {
	AUXTRACE_INTEL_PT = 1,
	AUXTRACE_CS_ETM = 3,
	CHUNK_PADDING = 7,
	MAX_CHUNKS = 4096,
	MAX_AWAITED = 1 << 20
};

static const char snapshots[] = "it consists of snapshots, which may overlap";

void auxtrace_deinit(struct auxtrace *auxtrace)
{
	vector_for_each(chunk, &auxtrace->chunks)
		vector_deinit(&chunk->bytes);
	vector_deinit(&auxtrace->chunks);
	vector_deinit(&auxtrace->awaited);
	vector_deinit(&auxtrace->config.units);
}

/* Older versions of perf write fewer words, and the rest then reads as 0. */
static const char *read_intel_pt(struct auxtrace *auxtrace, struct cursor body)
{
	struct intel_pt_config *const pt = &auxtrace->config.pt;

	auxtrace->pmu_type = cursor_u64(&body);
	pt->time_shift = cursor_u64(&body) % 64;
	pt->time_mult = cursor_u64(&body);
	pt->time_zero = cursor_u64(&body);
	pt->has_times = cursor_u64(&body);
	cursor_take(&body, 3 * sizeof(uint64_t)); /* two bits of the config, and how switches are recorded */

	const bool is_of_snapshots = cursor_u64(&body);
	cursor_u64(&body); /* whether there is a ring for each CPU */
	auxtrace->mtc_bit = cursor_u64(&body);
	auxtrace->mtc_period_bits = cursor_u64(&body);
	pt->tsc_per_ctc_numerator = (uint32_t)cursor_u64(&body);
	pt->tsc_per_ctc_denominator = (uint32_t)cursor_u64(&body);
	cursor_u64(&body); /* the bit for cycles */
	pt->nominal_ratio = (uint8_t)cursor_u64(&body);
	return is_of_snapshots ? snapshots : NULL;
}

static const char *read_coresight(struct auxtrace *auxtrace, struct cursor body)
{
	const uint64_t version = cursor_u64(&body), pmu_and_cpus = cursor_u64(&body),
		       is_of_snapshots = cursor_u64(&body);

	auxtrace->pmu_type = pmu_and_cpus >> 32;
	auxtrace->config.units.count = 0;
	for (uint32_t i = 0; i < (uint32_t)pmu_and_cpus; i++) {
		const uint64_t magic = cursor_u64(&body), cpu = cursor_u64(&body),
			       count = version ? cursor_u64(&body) : 7;
		struct cursor words = cursor_split(&body, MIN(count, UINT16_MAX) * sizeof(uint64_t));
		uint32_t registers[8];

		if (body.failed || (magic != MAGIC_ETM4 && magic != MAGIC_ETE))
			return "it is not of an ETMv4 or an ETE";
		for (size_t j = 0; j < ARRAY_SIZE(registers); j++)
			registers[j] = (uint32_t)cursor_u64(&words);

		/* The second is the trace id, and the seventh the state of authentication. */
		vector_push(&auxtrace->config.units,
		            (struct etm_unit){ (int32_t)cpu, registers[0], registers[2], registers[3], registers[4],
		                               registers[5], magic == MAGIC_ETE ? registers[7] : 0 });
	}
	return is_of_snapshots ? snapshots : NULL;
}

void auxtrace_take_info(struct auxtrace *auxtrace, const struct perf_event_header *record)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));
	const uint64_t first = cursor_u64(&body);
	const enum trace_format format = (uint32_t)first == AUXTRACE_INTEL_PT ? TRACE_INTEL_PT
	                                 : (uint32_t)first == AUXTRACE_CS_ETM ? TRACE_CORESIGHT
	                                                                      : TRACE_NONE;

	if (record->type == RECORD_THREAD_MAP) {
		auxtrace->has_thread_map = true;
		auxtrace->has_all_threads = first == 1 && cursor_s32(&body) == -1;
	}
	if (record->type == RECORD_AUXTRACE && !auxtrace->refusal)
		auxtrace->refusal = "it is not described before it starts";
	if (record->type != RECORD_AUXTRACE_INFO || auxtrace->config.format || auxtrace->refusal)
		return;
	auxtrace->refusal = !format                    ? "ptop knows only Intel PT and CoreSight"
	                    : format == TRACE_INTEL_PT ? read_intel_pt(auxtrace, body)
	                                               : read_coresight(auxtrace, body);
	auxtrace->refusal = auxtrace->refusal ? auxtrace->refusal : trace_missing_decoder(format);
	auxtrace->config.format = auxtrace->refusal ? TRACE_NONE : format;
}

/* Without MTC packets, the time in a trace stands still for too long to be of use. */
void auxtrace_configure(struct auxtrace *auxtrace, struct perf_header *header)
{
	struct trace_config *const config = &auxtrace->config;
	const struct perf_event_attr *attr = NULL;

	vector_for_each(recorded, &header->attrs) {
		recorded->is_tracer = auxtrace->pmu_type >= PERF_TYPE_MAX && recorded->attr.type == auxtrace->pmu_type;
		attr = recorded->is_tracer || !attr ? &recorded->attr : attr;
	}
	if (!config->format || !attr)
		return;

	config->is_cpu_wide = auxtrace->has_thread_map ? auxtrace->has_all_threads : header->sections.is_cpu_wide;
	config->pt.has_times &= (attr->config & auxtrace->mtc_bit) && !attr->use_clockid;
	if (auxtrace->mtc_period_bits)
		config->pt.mtc_period = (uint8_t)((attr->config & auxtrace->mtc_period_bits) >>
		                                  __builtin_ctzll(auxtrace->mtc_period_bits));
	trace_config_set_cpu(config, header->sections.cpu_id);
}

static bool is_of_ring(const struct aux_chunk *chunk, const struct trace_record *piece)
{
	return chunk->cpu < 0 ? chunk->tid == piece->tid : chunk->cpu == piece->cpu;
}

static bool has_piece(const struct aux_chunk *chunk, const struct trace_record *piece)
{
	return is_of_ring(chunk, piece) && piece->size <= chunk->bytes.count &&
	       piece->address - chunk->offset <= chunk->bytes.count - piece->size;
}

static void add_overflow(struct sample_batch *batch, uint64_t time_ns)
{
	sample_batch_add_trace(batch, (struct trace_record){ .time_ns = time_ns, .cpu = NO_CPU, .has_overflow = true });
}

static void remove_chunk(struct auxtrace *auxtrace, size_t index, uint64_t time_ns, struct sample_batch *batch)
{
	struct aux_chunk *const chunk = &auxtrace->chunks.items[index];

	if (chunk->taken + CHUNK_PADDING < chunk->bytes.count)
		add_overflow(batch, time_ns);
	auxtrace->chunk_bytes -= chunk->bytes.count;
	vector_deinit(&chunk->bytes);
	vector_splice(&auxtrace->chunks, index, 1, NULL, 0);
}

/* Returns false if no chunk from the index `first` on has the piece. A chunk is freed with its last piece. */
static bool complete_piece(struct auxtrace *auxtrace, size_t first, struct trace_record piece,
                           struct sample_batch *batch)
{
	for (size_t i = first; i < auxtrace->chunks.count; i++) {
		struct aux_chunk *const chunk = &auxtrace->chunks.items[i];
		const size_t start = (size_t)(piece.address - chunk->offset);

		if (!has_piece(chunk, &piece))
			continue;
		piece.bytes = memcpy(emalloc(piece.size), chunk->bytes.items + start, piece.size);
		sample_batch_add_trace(batch, piece);
		chunk->taken += piece.size;
		if (chunk->taken + CHUNK_PADDING >= chunk->bytes.count)
			remove_chunk(auxtrace, i, piece.time_ns, batch);
		return true;
	}
	return false;
}

void auxtrace_take_record(struct auxtrace *auxtrace, struct trace_record record, struct sample_batch *batch)
{
	if (record.kind == TRACE_SWITCH && !(auxtrace->config.is_cpu_wide && auxtrace->config.pt.has_times))
		return;
	if (record.kind != TRACE_PIECE || !record.size)
		sample_batch_add_trace(batch, record);
	else if (complete_piece(auxtrace, 0, record, batch))
		return;
	else if (auxtrace->awaited.count < MAX_AWAITED)
		vector_push(&auxtrace->awaited, record);
	else
		add_overflow(batch, record.time_ns);
}

void auxtrace_take_chunk(struct auxtrace *auxtrace, const struct perf_event_header *record, struct perf_stream *stream,
                         uint64_t time_ns, struct sample_batch *batch)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));
	struct aux_chunk chunk = { 0 };
	size_t kept = 0;

	cursor_u64(&body); /* the size */
	chunk.offset = cursor_u64(&body);
	cursor_take(&body, sizeof(uint64_t) + sizeof(uint32_t)); /* a reference, and the ring's index */
	chunk.tid = cursor_s32(&body);
	chunk.cpu = cursor_s32(&body);
	perf_stream_read_payload(stream, MAX_CHUNK_BYTES, &chunk.bytes);
	while (auxtrace->chunks.count &&
	       (auxtrace->chunks.count == MAX_CHUNKS || auxtrace->chunk_bytes > MAX_CHUNK_BYTES))
		remove_chunk(auxtrace, 0, time_ns, batch);
	auxtrace->chunk_bytes += chunk.bytes.count;
	vector_push(&auxtrace->chunks, chunk);

	const size_t newest = auxtrace->chunks.count - 1;
	vector_for_each(piece, &auxtrace->awaited) {
		if (is_of_ring(&chunk, piece) && piece->address < chunk.offset)
			add_overflow(batch, piece->time_ns);
		else if (!complete_piece(auxtrace, newest, *piece, batch))
			auxtrace->awaited.items[kept++] = *piece;
	}
	auxtrace->awaited.count = kept;
}

void auxtrace_finish(struct auxtrace *auxtrace, uint64_t time_ns, struct sample_batch *batch)
{
	while (auxtrace->chunks.count)
		remove_chunk(auxtrace, auxtrace->chunks.count - 1, time_ns, batch);
	vector_for_each(piece, &auxtrace->awaited)
		add_overflow(batch, piece->time_ns);
	auxtrace->awaited.count = 0;
}
