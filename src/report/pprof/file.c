#include "src/report/pprof/file.h"

#include <fcntl.h>
#include <zlib.h>

#define MAX_UNPACKED_BYTES (1024 * MIB)
#define MAX_SAMPLE_BYTES (256 * KIB)

enum {
	FIELD_OF_SAMPLES = 2,
	WIRE_BITS = 3,
	ALLOCATION_OVERHEAD = 16
};

typedef __typeof__((struct pprof_file){ 0 }.samples) byte_vector;

/* An empty message takes two bytes in the file and some eighty in memory. */
static void *allocate(void *context, size_t size)
{
	struct pprof_file *const file = context;

	file->allocated += size + ALLOCATION_OVERHEAD;
	return file->allocated > MAX_UNPACKED_BYTES ? NULL : emalloc(size);
}

static void release(__attribute__((unused)) void *context, void *pointer)
{
	free(pointer);
}

/* Its bytes are appended. */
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

/* Room is taken as the bytes come, as their number may be a lie. */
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
	READ_ALL,
	READ_RUBBISH,
	READ_TOO_MUCH
};

static enum outcome read_field(gzFile in, struct pprof_file *file, byte_vector *tables)
{
	const size_t before = tables->count;
	uint64_t tag, size;

	if (!read_varint(in, tables, &tag))
		return tables->count == before ? READ_ALL : READ_RUBBISH;

	const uint64_t wire = tag % BIT(WIRE_BITS);
	if (!(tag >> WIRE_BITS) ||
	    (wire != PROTOBUF_C_WIRE_TYPE_VARINT && wire != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) ||
	    !read_varint(in, tables, &size))
		return READ_RUBBISH;
	if (wire == PROTOBUF_C_WIRE_TYPE_VARINT)
		return READ_FIELD;
	if (size > MAX_UNPACKED_BYTES || tables->count + file->samples.count + size > MAX_UNPACKED_BYTES)
		return READ_TOO_MUCH;
	if (tag >> WIRE_BITS != FIELD_OF_SAMPLES)
		return read_bytes(in, tables, (size_t)size) ? READ_FIELD : READ_RUBBISH;
	tables->count = before;
	vector_append(&file->samples, &(uint32_t){ (uint32_t)size }, sizeof(uint32_t));
	return size > MAX_SAMPLE_BYTES                        ? READ_TOO_MUCH
	       : read_bytes(in, &file->samples, (size_t)size) ? READ_FIELD
	                                                      : READ_RUBBISH;
}

static bool explain(gzFile in, enum outcome outcome, struct error *error)
{
	int code;

	gzerror(in, &code);
	if (code == Z_ERRNO)
		return FAIL(error, ERROR_SYSTEM, "%m");
	if (code != Z_OK)
		return FAIL(error, ERROR_SYSTEM, "it is %s",
		            code == Z_BUF_ERROR ? "cut short" : "damaged: its compressed data are wrong");
	if (outcome == READ_TOO_MUCH || outcome == READ_FIELD)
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
	if (outcome == READ_ALL && code == Z_OK && tables.count)
		file->tables = pprof__profile__unpack(&file->allocator, tables.count, tables.items);

	const bool ok = (file->tables && file->tables->n_sample_type && file->tables->n_string_table) ||
	                explain(in, file->allocated > MAX_UNPACKED_BYTES ? READ_TOO_MUCH : outcome, error);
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
