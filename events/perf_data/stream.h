/*
 * Reads the records of a perf.data file or pipe one at a time, and decompresses them. A stream's buffers take less than
 * a megabyte.
 */
#pragma once

#include <linux/perf_event.h>

#include "src/base/cursor.h"
#include "src/base/vector.h"

/* The record types that perf and simpleperf add to the kernel's. */
enum tool_record {
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_THREAD_MAP = 73,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	SIMPLEPERF_KERNEL_SYMBOL = 32769,
	SIMPLEPERF_SPLIT = 32772,
	SIMPLEPERF_SPLIT_END = 32773,
	SIMPLEPERF_EVENT_ID = 32774,
};

enum stream_end {
	STREAM_NOT_ENDED,
	STREAM_COMPLETE,
	STREAM_TRUNCATED,
	STREAM_DAMAGED,
	STREAM_UNREADABLE, /* errno says why */
	STREAM_NEEDS_ZSTD
};

#define SIZE_UNKNOWN UINT64_MAX

struct perf_stream;

/* Creates a stream that reads `size` bytes from the descriptor's current offset. The stream owns the descriptor. */
struct perf_stream *perf_stream_create(int fd, uint64_t size);
void perf_stream_destroy(struct perf_stream *stream);

/* Returns the next record, which is valid until the next call, or NULL at the end. */
const struct perf_event_header *perf_stream_next(struct perf_stream *stream);

enum stream_end perf_stream_end(const struct perf_stream *stream);

/* Returns the number of bytes consumed from the file. */
uint64_t perf_stream_offset(const struct perf_stream *stream);

/* Returns the payload of the latest RECORD_TRACING_DATA, which holds the formats of the tracepoints. */
struct cursor perf_stream_tracing_data(const struct perf_stream *stream);

/*
 * Call this after perf_stream_next has returned a RECORD_AUXTRACE. It appends the trace that follows the record, and
 * makes the record invalid. A trace of more than `limit` bytes is cut off there.
 */
void perf_stream_read_payload(struct perf_stream *stream, size_t limit, char_vector *payload);
