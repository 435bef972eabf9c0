#include "events/perf_data/stream.h"

#include <errno.h>

#include "config.h"
#include "src/base/cursor.h"
#include "src/base/vector.h"

#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

/* Bytes that have come and are not yet used. It has room for several of the largest records. */
struct window {
	size_t from, to;
	_Alignas(uint64_t) uint8_t bytes[192 * KIB];
};

#define MAX_TRACING_DATA_BYTES (64 * MIB)

struct perf_stream {
	int fd;
	uint64_t offset, size;
	uint64_t to_skip; /* that follow the last record and are no part of it */
	bool keeps_skipped;
	char_vector tracing_data;
	enum stream_end end;
	struct window raw, unpacked;
	struct cursor packed; /* the rest of a record in `raw` */
	bool may_unpack;      /* more, even without input */
	void *unpacker;
	_Alignas(uint64_t) uint8_t aligned[UINT16_MAX + 1];
};

struct perf_stream *perf_stream_create(int fd, uint64_t size)
{
	struct perf_stream *const stream = ecalloc(1, sizeof(*stream));

	stream->fd = fd;
	stream->size = size;
	return stream;
}

void perf_stream_destroy(struct perf_stream *stream)
{
	if (!stream)
		return;
#ifdef HAVE_ZSTD
	ZSTD_freeDStream(stream->unpacker);
#endif
	close(stream->fd);
	vector_deinit(&stream->tracing_data);
	free(stream);
}

struct cursor perf_stream_tracing_data(const struct perf_stream *stream)
{
	return cursor_over(stream->tracing_data.items, stream->tracing_data.count);
}

enum stream_end perf_stream_end(const struct perf_stream *stream)
{
	return stream->end;
}

uint64_t perf_stream_offset(const struct perf_stream *stream)
{
	return stream->offset - (stream->raw.to - stream->raw.from);
}

/* Returns how much there is. */
static size_t make_room(struct window *window)
{
	memmove(window->bytes, window->bytes + window->from, window->to - window->from);
	window->to -= window->from;
	window->from = 0;
	return sizeof(window->bytes) - window->to;
}

/* NULL unless the window has all of it. */
static const struct perf_event_header *take_record(struct perf_stream *stream, struct window *window)
{
	const uint8_t *const start = window->bytes + window->from;
	struct perf_event_header header;

	if (window->to - window->from < sizeof(header))
		return NULL;
	memcpy(&header, start, sizeof(header));
	if (header.size < sizeof(header))
		stream->end = STREAM_DAMAGED;
	if (stream->end || window->to - window->from < header.size)
		return NULL;
	window->from += header.size;
	return (uintptr_t)start % sizeof(uint64_t) ? memcpy(stream->aligned, start, header.size) : (const void *)start;
}

static void read_more(struct perf_stream *stream)
{
	struct window *const raw = &stream->raw;
	const size_t room = make_room(raw);
	const ssize_t length = TEMP_FAILURE_RETRY(
		read(stream->fd, raw->bytes + raw->to, (size_t)MIN(room, stream->size - stream->offset)));
	const bool lacks = raw->to || stream->to_skip || stream->unpacked.to > stream->unpacked.from ||
	                   (stream->size != SIZE_UNKNOWN && stream->offset < stream->size);

	if (length <= 0)
		stream->end = length < 0 ? STREAM_UNREADABLE : lacks ? STREAM_CUT : STREAM_WHOLE;
	raw->to += (size_t)MAX(length, 0);
	stream->offset += (uint64_t)MAX(length, 0);
}

/* All packed records are one stream, and a record may begin in one and end in the next. */
static void unpack_more(struct perf_stream *stream)
{
#ifdef HAVE_ZSTD
	make_room(&stream->unpacked);

	ZSTD_inBuffer in = { stream->packed.next, stream->packed.left, 0 };
	ZSTD_outBuffer out = { stream->unpacked.bytes, sizeof(stream->unpacked.bytes), stream->unpacked.to };

	if (!stream->unpacker)
		stream->unpacker = ZSTD_createDStream();
	if (!stream->unpacker || ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &out, &in)))
		stream->end = STREAM_DAMAGED;
	cursor_take(&stream->packed, in.pos);
	stream->unpacked.to = out.pos;
	stream->may_unpack = stream->packed.left || out.pos == out.size;
#else
	stream->end = STREAM_NEEDS_ZSTD;
#endif
}

/* Returns whether the record is for the caller. */
static bool look_at(struct perf_stream *stream, const struct perf_event_header *record)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));

	if (record->type == RECORD_AUXTRACE)
		stream->to_skip = cursor_u64(&body);
	if (record->type == RECORD_TRACING_DATA)
		stream->to_skip = cursor_u32(&body);
	stream->keeps_skipped = record->type == RECORD_TRACING_DATA && stream->to_skip <= MAX_TRACING_DATA_BYTES;
	if (stream->keeps_skipped)
		stream->tracing_data.count = 0;
	if (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2)
		return true;

	/* In the window, as the aligned copy is soon another record's. */
	const uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
	stream->packed = cursor_over(stream->raw.bytes + stream->raw.from - body.left, (size_t)size);
	stream->may_unpack = true;
	if (size > body.left)
		stream->end = STREAM_DAMAGED;
	return false;
}

static __attribute__((noinline)) const struct perf_event_header *find_next(struct perf_stream *stream)
{
	while (!stream->end) {
		const struct perf_event_header *record = take_record(stream, &stream->unpacked);
		const size_t skipped = (size_t)MIN(stream->to_skip, stream->raw.to - stream->raw.from);

		if (record || stream->end)
			return record;
		if (stream->keeps_skipped && skipped)
			vector_append(&stream->tracing_data, stream->raw.bytes + stream->raw.from, skipped);
		stream->raw.from += skipped;
		stream->to_skip -= skipped;
		if (stream->may_unpack)
			unpack_more(stream);
		else if ((record = take_record(stream, &stream->raw)) && look_at(stream, record))
			return record;
		else if (!record && !stream->end)
			read_more(stream);
	}
	return NULL;
}

/* Nearly all are samples that lie whole in the window. */
const struct perf_event_header *perf_stream_next(struct perf_stream *stream)
{
	struct window *const raw = &stream->raw;
	const struct perf_event_header *const record =
		(const void *)(raw->bytes + raw->from / sizeof(uint64_t) * sizeof(uint64_t));

	if (stream->end || stream->may_unpack || stream->unpacker || stream->to_skip || raw->from % sizeof(uint64_t) ||
	    raw->to - raw->from < sizeof(*record) || record->type != PERF_RECORD_SAMPLE ||
	    record->size < sizeof(*record) || record->size > raw->to - raw->from)
		return find_next(stream);
	raw->from += record->size;
	return record;
}
