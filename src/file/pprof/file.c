#include "src/file/pprof/file.h"

#include <fcntl.h>
#include <zlib.h>

#define MAX_DECOMPRESSED_BYTES (1024 * MIB)
#define MAX_SAMPLE_BYTES (256 * KIB)

enum {
	SAMPLE_FIELD_NUMBER = 2,
	WIRE_BITS = 3,
	ALLOCATION_OVERHEAD = 16
};

/* protobuf-c's allocations are limited too: an empty message takes two bytes in the file and about eighty in memory. */
static void *allocate(void *context, size_t size)
{
	struct pprof_file *const file = context;

	file->allocated += size + ALLOCATION_OVERHEAD;
	return file->allocated > MAX_DECOMPRESSED_BYTES ? NULL : emalloc(size);
}

static void release(__attribute__((unused)) void *context, void *pointer)
{
	free(pointer);
}

/* Reads a varint into `value`, and also appends its encoded bytes to `bytes`. */
static bool read_varint(gzFile in, byte_vector *bytes, uint64_t *value)
{
	*value = 0;
	for (uint32_t shift = 0; shift < 64; shift += 7) {
		const int byte = gzgetc(in);

		if (byte < 0)
			return false;
		vector_push(bytes, (uint8_t)byte);
		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

/* Appends `size` bytes. Memory is reserved as the bytes arrive, because `size` comes from the file and may be false. */
static bool read_bytes(gzFile in, byte_vector *bytes, size_t size)
{
	for (size_t part; size; size -= part, bytes->count += part) {
		part = MIN(size, MIB);
		vector_reserve(bytes, part);
		if (gzread(in, bytes->items + bytes->count, (unsigned)part) != (int)part)
			return false;
	}
	return true;
}

enum outcome {
	READ_FIELD,
	READ_END,
	READ_MALFORMED,
	READ_TOO_LARGE
};

/* Reads one field of the Profile message. A sample is appended to file->samples, and any other field to `tables`. */
static enum outcome read_field(gzFile in, struct pprof_file *file, byte_vector *tables)
{
	const size_t before = tables->count;
	uint64_t tag, size;

	if (!read_varint(in, tables, &tag))
		return tables->count == before ? READ_END : READ_MALFORMED;

	const uint64_t wire = tag % BIT(WIRE_BITS);
	if (!(tag >> WIRE_BITS) ||
	    (wire != PROTOBUF_C_WIRE_TYPE_VARINT && wire != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) ||
	    !read_varint(in, tables, &size))
		return READ_MALFORMED;
	if (wire == PROTOBUF_C_WIRE_TYPE_VARINT)
		return READ_FIELD;
	if (size > MAX_DECOMPRESSED_BYTES || tables->count + file->samples.count + size > MAX_DECOMPRESSED_BYTES)
		return READ_TOO_LARGE;
	if (tag >> WIRE_BITS != SAMPLE_FIELD_NUMBER)
		return read_bytes(in, tables, (size_t)size) ? READ_FIELD : READ_MALFORMED;
	tables->count = before;
	vector_append(&file->samples, &(uint32_t){ (uint32_t)size }, sizeof(uint32_t));
	return size > MAX_SAMPLE_BYTES                        ? READ_TOO_LARGE
	       : read_bytes(in, &file->samples, (size_t)size) ? READ_FIELD
	                                                      : READ_MALFORMED;
}

static bool fail_with_cause(gzFile in, enum outcome outcome, struct error *error)
{
	int code;

	gzerror(in, &code);
	if (code == Z_ERRNO)
		return FAIL(error, ERROR_SYSTEM, "%m");
	if (code != Z_OK)
		return FAIL(error, ERROR_SYSTEM, "it is %s",
		            code == Z_BUF_ERROR ? "cut short" : "damaged: its compressed data are wrong");
	if (outcome == READ_TOO_LARGE || outcome == READ_FIELD)
		return FAIL(
			error, ERROR_SYSTEM,
			"it is too large: the limits are 1 GiB unpacked, 16 million items, and 256 KiB for one sample");
	return FAIL(error, ERROR_SYSTEM, "it is not a profile in pprof's format, or is damaged");
}

bool pprof_file_read(struct pprof_file *file, int fd, struct error *error)
{
	gzFile in = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "rb");
	enum outcome outcome = READ_FIELD;
	byte_vector tables = { 0 };
	int code;

	*file = (struct pprof_file){ .allocator = { allocate, release, file } };
	if (!in)
		return FAIL(error, ERROR_SYSTEM, "%m");
	for (size_t items = 0; outcome == READ_FIELD && items <= MAX_PPROF_ITEMS; items++)
		outcome = read_field(in, file, &tables);
	gzerror(in, &code);
	if (outcome == READ_END && code == Z_OK && tables.count)
		file->tables = pprof__profile__unpack(&file->allocator, tables.count, tables.items);

	const bool ok = (file->tables && file->tables->n_sample_type && file->tables->n_string_table) ||
	                fail_with_cause(in, file->allocated > MAX_DECOMPRESSED_BYTES ? READ_TOO_LARGE : outcome, error);
	vector_deinit(&tables);
	gzclose(in);
	return ok;
}

void pprof_file_deinit(struct pprof_file *file)
{
	if (file->tables)
		pprof__profile__free_unpacked(file->tables, &file->allocator);
	vector_deinit(&file->samples);
}
