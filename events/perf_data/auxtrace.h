/*
 * Reads the hardware trace of a recording. perf and simpleperf copy the AUX area in large chunks, and the kernel's AUX
 * records say which thread each piece of those is from, and when. Either may come first.
 */
#pragma once

#include "events/perf_data/header.h"
#include "events/reader/sample_batch.h"

struct aux_chunk {
	int32_t cpu, tid; /* a chunk is of one CPU, or with a `cpu` of -1 of one thread */
	uint64_t offset;
	char_vector bytes;
	size_t taken; /* how many are in pieces */
};

/* A zeroed struct is empty. */
struct auxtrace {
	struct trace_config config; /* its format is TRACE_NONE unless the trace is decoded */
	const char *refusal;        /* why it is not, if there is one */
	bool has_thread_map, has_all_threads;
	uint64_t pmu_type, mtc_bit, mtc_period_bits;

	VECTOR(struct aux_chunk) chunks;
	trace_record_vector awaited; /* pieces whose bytes have not come */
	size_t chunk_bytes;
};

void auxtrace_deinit(struct auxtrace *auxtrace);

/* Takes a RECORD_AUXTRACE_INFO, a RECORD_THREAD_MAP, or a RECORD_AUXTRACE that is not decoded. It ignores any other. */
void auxtrace_take_info(struct auxtrace *auxtrace, const struct perf_event_header *record);

/* Completes the config and marks the tracer's attr, once the attrs and the sections have been read. */
void auxtrace_configure(struct auxtrace *auxtrace, struct perf_header *header);

/* These take a record and what it owns, or what follows it in the stream, and add to the batch what is then complete.
 */
void auxtrace_take_record(struct auxtrace *auxtrace, struct trace_record record, struct sample_batch *batch);
void auxtrace_take_chunk(struct auxtrace *auxtrace, const struct perf_event_header *record, struct perf_stream *stream,
                         uint64_t time_ns, struct sample_batch *batch);

/* Adds what has found no match as overflows. */
void auxtrace_finish(struct auxtrace *auxtrace, uint64_t time_ns, struct sample_batch *batch);
