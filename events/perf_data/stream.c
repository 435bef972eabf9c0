#include "events/perf_data/stream.h"

#include <errno.h>

#include "config.h"
#include "src/base/cursor.h"

#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

/* Holds bytes that have been read and not yet consumed. It has room for several of the largest records. */
struct buffer {
	size_t from, to;
	_Alignas(uint64_t) uint8_t bytes[192 * KIB];
};

#define MAX_TRACING_DATA_BYTES (64 * MIB)

struct perf_stream {
	int fd;
	uint64_t offset, size;
	uint64_t to_skip; /* the bytes of payload that follow the last record, outside its size */
	bool keeps_skipped;
	char_vector tracing_data;
	enum stream_end end;
	struct buffer raw, decompressed;
	struct cursor compressed; /* the rest of a compressed record, within `raw` */
	bool may_decompress;      /* the decompressor may have more output, even without more input */
	void *decompressor;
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
	ZSTD_freeDStream(stream->decompressor);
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

/* Moves the unconsumed bytes to the front, and returns the free space. */
static size_t make_room(struct buffer *buffer)
{
	memmove(buffer->bytes, buffer->bytes + buffer->from, buffer->to - buffer->from);
	buffer->to -= buffer->from;
	buffer->from = 0;
	return sizeof(buffer->bytes) - buffer->to;
}

/* Consumes and returns the next record, or returns NULL if the buffer does not hold all of it. */
static const struct perf_event_header *take_record(struct perf_stream *stream, struct buffer *buffer)
{
	const uint8_t *const start = buffer->bytes + buffer->from;
	struct perf_event_header header;

	if (buffer->to - buffer->from < sizeof(header))
		return NULL;
	memcpy(&header, start, sizeof(header));
	if (header.size < sizeof(header))
		stream->end = STREAM_DAMAGED;
	if (stream->end || buffer->to - buffer->from < header.size)
		return NULL;
	buffer->from += header.size;
	return (uintptr_t)start % sizeof(uint64_t) ? memcpy(stream->aligned, start, header.size) : (const void *)start;
}

static void read_more(struct perf_stream *stream)
{
	struct buffer *const raw = &stream->raw;
	const size_t room = make_room(raw);
	const ssize_t length = TEMP_FAILURE_RETRY(
		read(stream->fd, raw->bytes + raw->to, (size_t)MIN(room, stream->size - stream->offset)));
	const bool is_incomplete = raw->to || stream->to_skip || stream->decompressed.to > stream->decompressed.from ||
	                           (stream->size != SIZE_UNKNOWN && stream->offset < stream->size);

	if (length <= 0)
		stream->end = length < 0 ? STREAM_UNREADABLE : is_incomplete ? STREAM_TRUNCATED : STREAM_COMPLETE;
	raw->to += (size_t)MAX(length, 0);
	stream->offset += (uint64_t)MAX(length, 0);
}

/* All compressed records form one zstd stream, and an inner record may span two of them. */
static void decompress_more(struct perf_stream *stream)
{
#ifdef HAVE_ZSTD
	make_room(&stream->decompressed);

	ZSTD_inBuffer in = { stream->compressed.next, stream->compressed.left, 0 };
	ZSTD_outBuffer out = { stream->decompressed.bytes, sizeof(stream->decompressed.bytes),
		               stream->decompressed.to };

	if (!stream->decompressor)
		stream->decompressor = ZSTD_createDStream();
	if (!stream->decompressor || ZSTD_isError(ZSTD_decompressStream(stream->decompressor, &out, &in)))
		stream->end = STREAM_DAMAGED;
	cursor_take(&stream->compressed, in.pos);
	stream->decompressed.to = out.pos;
	stream->may_decompress = stream->compressed.left || out.pos == out.size;
#else
	stream->end = STREAM_NEEDS_ZSTD;
#endif
}

/* Handles records that have a trailing payload or are compressed. Returns whether to pass the record to the caller. */
static bool inspect_record(struct perf_stream *stream, const struct perf_event_header *record)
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

	/* Point into the buffer, because the aligned copy is soon reused for another record. */
	const uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
	stream->compressed = cursor_over(stream->raw.bytes + stream->raw.from - body.left, (size_t)size);
	stream->may_decompress = true;
	if (size > body.left)
		stream->end = STREAM_DAMAGED;
	return false;
}

static __attribute__((noinline)) const struct perf_event_header *find_next(struct perf_stream *stream)
{
	while (!stream->end) {
		const struct perf_event_header *record = take_record(stream, &stream->decompressed);
		const size_t skipped = (size_t)MIN(stream->to_skip, stream->raw.to - stream->raw.from);

		if (record || stream->end)
			return record;
		if (stream->keeps_skipped && skipped)
			vector_append(&stream->tracing_data, stream->raw.bytes + stream->raw.from, skipped);
		stream->raw.from += skipped;
		stream->to_skip -= skipped;
		if (stream->may_decompress)
			decompress_more(stream);
		else if ((record = take_record(stream, &stream->raw)) && inspect_record(stream, record))
			return record;
		else if (!record && !stream->end)
			read_more(stream);
	}
	return NULL;
}

void perf_stream_read_payload(struct perf_stream *stream, size_t limit, char_vector *payload)
{
	struct buffer *const raw = &stream->raw;

	while (stream->to_skip && payload->count < limit && !stream->end) {
		const size_t size = (size_t)MIN(stream->to_skip, MIN(raw->to - raw->from, limit - payload->count));

		vector_append(payload, raw->bytes + raw->from, size);
		raw->from += size;
		stream->to_skip -= size;
		if (!size)
			read_more(stream);
	}
}

/* The fast path handles nearly all records: samples that are complete and aligned in the buffer. */
const struct perf_event_header *perf_stream_next(struct perf_stream *stream)
{
	struct buffer *const raw = &stream->raw;
	const struct perf_event_header *const record =
		(const void *)(raw->bytes + raw->from / sizeof(uint64_t) * sizeof(uint64_t));

	if (stream->end || stream->may_decompress || stream->decompressor || stream->to_skip ||
	    raw->from % sizeof(uint64_t) || raw->to - raw->from < sizeof(*record) ||
	    record->type != PERF_RECORD_SAMPLE || record->size < sizeof(*record) || record->size > raw->to - raw->from)
		return find_next(stream);
	raw->from += record->size;
	return record;
}
