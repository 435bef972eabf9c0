#include "src/runtimes/java/blobs.h"

#include "src/base/hash.h"
#include "src/base/text.h"

#define MAX_EXTENT_BYTES (4 * MIB)

enum {
	FREE_SEGMENT = 0xff,
	MAX_HOPS = 4096,
	MAX_SEGMENT_SHIFT = 16,
	MAX_FRAME_WORDS = 1 << 16
};

struct extent {
	uint64_t start, end;
};

/* Where the debug information of a compiled method is. */
struct tables {
	struct extent metadata, points, scopes;
};

static bool add_heap(struct java_blobs *blobs, struct java_reader *reader, uint64_t heap)
{
	const uint64_t *const at = reader->layout->at;
	const struct code_heap added = { java_read_field(reader, heap + at[HEAP_MEMORY], SPACE_LOW),
		                         java_read_field(reader, heap + at[HEAP_MEMORY], SPACE_HIGH),
		                         java_read_field(reader, heap + at[HEAP_SEGMENT_MAP], SPACE_LOW),
		                         (uint32_t)java_read_field(reader, heap, HEAP_SEGMENT_SHIFT) };

	blobs->heaps[blobs->heap_count++] = added;
	return !reader->failed && added.low && added.low < added.high && added.segment_shift <= MAX_SEGMENT_SHIFT;
}

bool java_blobs_init(struct java_blobs *blobs, struct java_reader reader)
{
	*blobs = (struct java_blobs){ 0 };
	if (reader.layout->has[CODE_HEAP])
		return add_heap(blobs, &reader, java_read_field(&reader, 0, CODE_HEAP));

	const uint64_t array = java_read_field(&reader, 0, CODE_HEAPS);
	const uint64_t count = java_read_field(&reader, array, ARRAY_LENGTH);
	const uint64_t items = java_read_field(&reader, array, ARRAY_DATA);
	bool ok = count && count <= MAX_CODE_HEAPS;

	for (uint64_t i = 0; ok && i < count; i++)
		ok = add_heap(blobs, &reader, java_read(&reader, items + i * sizeof(uint64_t), sizeof(uint64_t)));
	return ok;
}

static void free_blob(struct java_blob *blob)
{
	vector_deinit(&blob->points);
	vector_deinit(&blob->metadata);
	vector_deinit(&blob->scopes);
	map_deinit(&blob->sampled_points);
	vector_deinit(&blob->bytes);
	free(blob);
}

void java_blobs_clear(struct java_blobs *blobs)
{
	vector_for_each(blob, &blobs->all)
		free_blob(*blob);
	vector_deinit(&blobs->all);
	vector_deinit(&blobs->sorted);
	blobs->bytes = 0;
}

static const struct code_heap *heap_of(const struct java_blobs *blobs, uint64_t address)
{
	for (const struct code_heap *heap = blobs->heaps; heap < blobs->heaps + blobs->heap_count; heap++)
		if (address >= heap->low && address < heap->high)
			return heap;
	return NULL;
}

bool java_blobs_cover(const struct java_blobs *blobs, uint64_t address)
{
	return heap_of(blobs, address);
}

/* The segment map has a byte for each segment, which says how far to go back towards the start of its block. */
static uint64_t find_start(const struct code_heap *heap, struct java_reader reader, uint64_t address)
{
	uint64_t segment = (address - heap->low) >> heap->segment_shift;

	for (uint32_t hops = 0; hops < MAX_HOPS; hops++) {
		const uint64_t back = java_read(&reader, heap->segment_map + segment, sizeof(uint8_t));

		if (reader.failed || back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->low + (segment << heap->segment_shift) + reader.layout->at[BLOCK_SIZEOF];
		segment -= back;
	}
	return 0;
}

static bool is_method(enum blob_kind kind)
{
	return kind == BLOB_COMPILED || kind == BLOB_WRAPPER;
}

/* Returns 0 if the block is free. No two compilations have the same id. */
static uint64_t read_fingerprint(struct java_reader reader, uint64_t start, enum blob_kind kind)
{
	const bool is_used = java_read_field(&reader, start - reader.layout->at[BLOCK_SIZEOF], BLOCK_USED);
	const uint64_t name = java_read_field(&reader, start, BLOB_NAME);
	const uint64_t id = java_read_field(&reader, start, is_method(kind) ? NMETHOD_COMPILE_ID : BLOB_SIZE);

	return is_used && !reader.failed ? hash_bytes(name, &id, sizeof(id)) | 1 : 0;
}

static enum blob_kind read_kind(struct java_reader *reader, uint64_t start)
{
	static const struct {
		const char *prefix;
		enum blob_kind kind;
	} kinds[] = {
		{ "nmethod", BLOB_COMPILED },
		{ "native nmethod", BLOB_WRAPPER },
		{ "Interpreter", BLOB_INTERPRETER },
		{ "vtable chunks", BLOB_DISPATCH },
		{ "InlineCacheBuffer", BLOB_DISPATCH },
		{ "I2C/C2I adapters", BLOB_ADAPTER },
		{ "MethodHandles adapters", BLOB_LINKER },
		{ "flush_icache_", BLOB_FOR_NATIVE },
		{ "jni_fast_Get", BLOB_FOR_NATIVE },
		{ "SafepointBlob", BLOB_SAFEPOINT },
	};
	char name[32];

	java_read_text(reader, java_read_field(reader, start, BLOB_NAME), name, sizeof(name));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_starts_with(name, kinds[i].prefix))
			return kinds[i].kind;
	return BLOB_STUB;
}

/* Versions differ in whether they keep a place in the blob as an address or as an offset. */
static uint64_t read_place(struct java_reader *reader, uint64_t start, enum java_field address, enum java_field offset)
{
	return reader->layout->has[address] ? java_read_field(reader, start, address)
	                                    : start + java_read_field(reader, start, offset);
}

/* Java 23 has moved the points and scopes out of the blob, and Java 25 the metadata. */
static struct tables find_tables(struct java_reader *reader, const struct java_blob *blob)
{
	const uint64_t start = blob->start, points = java_read_field(reader, start, NMETHOD_PCS_OFFSET);
	struct tables tables;

	if (!reader->layout->has[NMETHOD_IMMUTABLE_DATA]) {
		const uint64_t scopes = read_place(reader, start, NMETHOD_SCOPES_BEGIN, NMETHOD_SCOPES_OFFSET);

		tables.metadata =
			(struct extent){ start + java_read_field(reader, start, NMETHOD_METADATA_OFFSET), scopes };
		tables.scopes = (struct extent){ scopes, start + points };
		tables.points = (struct extent){ start + points,
			                         start + java_read_field(reader, start, NMETHOD_DEPENDENCIES_OFFSET) };
		return tables;
	}

	const uint64_t data = java_read_field(reader, start, NMETHOD_IMMUTABLE_DATA);
	tables.points = (struct extent){ data + points, data + java_read_field(reader, start, NMETHOD_SCOPES_OFFSET) };
	tables.scopes =
		(struct extent){ tables.points.end, data + java_read_field(reader, start, NMETHOD_IMMUTABLE_SIZE) };
	if (reader->layout->has[BLOB_MUTABLE_DATA]) {
		const uint64_t mutable = java_read_field(reader, start, BLOB_MUTABLE_DATA);

		tables.metadata = (struct extent){ mutable + java_read_field(reader, start, BLOB_RELOCATION_SIZE),
			                           mutable + java_read_field(reader, start, BLOB_MUTABLE_SIZE) };
	} else {
		tables.metadata = (struct extent){ blob->end + java_read_field(reader, start, NMETHOD_METADATA_OFFSET),
			                           start + java_read_field(reader, start, BLOB_SIZE) };
	}
	return tables;
}

static struct cursor read_extent(struct java_reader *reader, struct extent extent, byte_vector *bytes)
{
	const uint64_t size = extent.end - extent.start;

	bytes->count = 0;
	reader->failed |= size > MAX_EXTENT_BYTES;
	if (!reader->failed && size) {
		vector_reserve(bytes, (size_t)size);
		reader->failed = !unwinder_read(reader->remote, extent.start, bytes->items, (size_t)size);
		bytes->count = reader->failed ? 0 : (size_t)size;
	}
	return cursor_over(bytes->items, bytes->count);
}

static int32_t member_of(struct cursor record, uint64_t offset)
{
	cursor_take(&record, (size_t)offset);
	return cursor_s32(&record);
}

/* The table begins and ends with records that have no scope. */
static void decode_points(struct java_blob *blob, struct cursor table, const struct java_layout *layout)
{
	while (table.left) {
		const struct cursor record = cursor_split(&table, layout->at[PC_DESC_SIZEOF]);
		const int32_t offset = member_of(record, layout->at[PC_DESC_PC]);
		const int32_t scope = member_of(record, layout->at[PC_DESC_SCOPE]);

		if (offset >= 0 && scope > 0 &&
		    (!blob->points.count || blob->points.items[blob->points.count - 1].offset < (uint32_t)offset))
			vector_push(&blob->points, (struct java_point){ (uint32_t)offset, (uint32_t)scope });
	}
}

static void read_compiled(struct java_reader *reader, struct java_blob *blob)
{
	const struct tables tables = find_tables(reader, blob);
	byte_vector bytes = { 0 };

	blob->osr_entry = java_read_field(reader, blob->start, NMETHOD_OSR_ENTRY);
	blob->stubs = blob->start + java_read_field(reader, blob->start, NMETHOD_STUB_OFFSET);
	blob->original_pc_offset = java_read_field(reader, blob->start, NMETHOD_ORIGINAL_PC);
	blob->deopt_handlers[0] = read_place(reader, blob->start, NMETHOD_DEOPT_BEGIN, NMETHOD_DEOPT_OFFSET);
	blob->deopt_handlers[1] = read_place(reader, blob->start, NMETHOD_DEOPT_MH_BEGIN, NMETHOD_DEOPT_MH_OFFSET);
	for (struct cursor words = read_extent(reader, tables.metadata, &bytes); words.left;)
		vector_push(&blob->metadata, (struct java_metadata){ cursor_u64(&words), NULL });
	decode_points(blob, read_extent(reader, tables.points, &bytes), reader->layout);
	read_extent(reader, tables.scopes, &blob->scopes);
	vector_deinit(&bytes);
}

/* Returns NULL unless a blob in use starts here and has this address in its code. */
static struct java_blob *read_blob(struct java_reader reader, uint64_t start, uint64_t address)
{
	struct java_blob *const blob = ecalloc(1, sizeof(*blob));
	const uint64_t frame_words = java_read_field(&reader, start, BLOB_FRAME_SIZE);
	const uint64_t complete = java_read_field(&reader, start, BLOB_FRAME_COMPLETE);

	blob->kind = read_kind(&reader, start);
	blob->fingerprint = read_fingerprint(reader, start, blob->kind);
	blob->start = start;
	blob->end = start + java_read_field(&reader, start, BLOB_DATA_OFFSET);
	blob->code = read_place(&reader, start, BLOB_CODE_BEGIN, BLOB_CODE_OFFSET);
	blob->frame_bytes = frame_words <= MAX_FRAME_WORDS ? frame_words * sizeof(uint64_t) : 0;
	blob->frame_complete = complete <= INT32_MAX ? blob->code + complete : 0;
	reader.failed |= !blob->fingerprint || blob->code < start || address < blob->code || address >= blob->end;
	if (is_method(blob->kind))
		blob->own.address = java_read_field(&reader, start, NMETHOD_METHOD);
	if (blob->kind == BLOB_COMPILED && !reader.failed)
		read_compiled(&reader, blob);

	/* The wrapper of a method handle's intrinsic has no frame, and jumps to its target. */
	if (blob->kind == BLOB_WRAPPER && !blob->frame_bytes) {
		blob->kind = BLOB_DISPATCH;
		blob->fingerprint = read_fingerprint(reader, start, blob->kind);
	}
	if (!reader.failed)
		return blob;
	free_blob(blob);
	return NULL;
}

/* The new blob takes the place of all that it overlaps. */
static void add_blob(struct java_blobs *blobs, struct java_blob *blob, uint64_t batch_ns)
{
	const size_t end = vector_upper_bound(&blobs->sorted, start, blob->end - 1);
	const struct blob_slot slot = { blob->start, blob };
	size_t first = end;

	for (; first && blobs->sorted.items[first - 1].blob->end > blob->start; first--)
		blob->replaced_ns = MAX(blob->replaced_ns,
		                        MIN(batch_ns, blobs->sorted.items[first - 1].blob->seen_ns + JAVA_TRUST_NS));
	blob->checked_ns = blob->seen_ns = batch_ns;
	vector_splice(&blobs->sorted, first, end - first, &slot, 1);
	vector_push(&blobs->all, blob);
	blobs->bytes += sizeof(*blob) + blob->scopes.capacity + blob->points.capacity * sizeof(struct java_point) +
	                blob->metadata.capacity * sizeof(struct java_metadata);
}

static struct java_blob *find_cached(const struct java_blobs *blobs, uint64_t address)
{
	const size_t after = vector_upper_bound(&blobs->sorted, start, address);
	struct java_blob *const blob = after ? blobs->sorted.items[after - 1].blob : NULL;

	return blob && address < blob->end ? blob : NULL;
}

/* A blob that has been freed, with nothing in its place yet, is still what a sample was in. */
struct java_blob *java_blobs_find(struct java_blobs *blobs, struct java_reader reader, uint64_t address,
                                  struct java_times times)
{
	const struct code_heap *const heap = heap_of(blobs, address);
	struct java_blob *blob = heap ? find_cached(blobs, address) : NULL;

	if (blob && blob->checked_ns != times.batch_ns) {
		blob->checked_ns = times.batch_ns;
		if (read_fingerprint(reader, blob->start, blob->kind) == blob->fingerprint)
			blob->seen_ns = times.batch_ns;
	}
	if (heap && (!blob || blob->seen_ns != times.batch_ns)) {
		const uint64_t start = find_start(heap, reader, address);
		struct java_blob *const found = start ? read_blob(reader, start, address) : NULL;

		if (found)
			add_blob(blobs, blob = found, times.batch_ns);
	}
	return blob && address >= blob->code && java_is_current(reader, times, blob->replaced_ns, blob->seen_ns) ? blob
	                                                                                                         : NULL;
}

struct cursor java_blobs_bytes(struct java_blobs *blobs, struct java_reader reader, struct java_blob *blob,
                               uint64_t address, uint64_t size)
{
	if (!blob->bytes.items && blob->seen_ns == blob->checked_ns) {
		read_extent(&reader, (struct extent){ blob->start, blob->end }, &blob->bytes);
		blobs->bytes += blob->bytes.capacity;
	}

	struct cursor bytes = cursor_over(blob->bytes.items, blob->bytes.count);
	cursor_split(&bytes, address - blob->start);
	return cursor_split(&bytes, MIN(size, bytes.left));
}

const struct java_point *java_blob_point(const struct java_blob *blob, uint64_t address)
{
	const uint64_t offset = address - blob->code;
	const size_t index = offset ? vector_upper_bound(&blob->points, offset, offset - 1) : 0;

	return index < blob->points.count ? &blob->points.items[index] : NULL;
}

bool java_blob_has_point(const struct java_blob *blob, uint64_t address)
{
	const struct java_point *const point = java_blob_point(blob, address);

	return point && blob->code + point->offset == address;
}

struct java_sampled_point *java_blobs_sampled_point(struct java_blobs *blobs, struct java_blob *blob, uint64_t pc,
                                                    bool *is_new)
{
	if (!blob->sampled_points.count)
		map_init(&blob->sampled_points, sizeof(pc), sizeof(struct java_sampled_point));

	struct java_sampled_point *const sampled = map_insert(&blob->sampled_points, &pc, is_new);
	blobs->bytes += *is_new ? 2 * sizeof(*sampled) : 0;
	return sampled;
}
