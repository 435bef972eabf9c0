#include "src/runtimes/node/heap.h"

#include "src/base/hash.h"

#define MAX_CACHED_BYTES (64 * MIB)
#define MAX_BULK_BYTES (256 * MIB)
#define MAX_ARRAY_BYTES (4 * MIB)

void heap_begin_batch(struct v8_heap *heap)
{
	heap->batch++;
	heap->bulk_bytes = 0;
}

bool heap_may_cache(const struct v8_heap *heap)
{
	return heap->cached_bytes < MAX_CACHED_BYTES;
}

bool heap_should_flush(const struct v8_heap *heap)
{
	return heap->cached_bytes > MAX_CACHED_BYTES / 2;
}

bool heap_read_bulk(struct v8_heap *heap, uint64_t address, void *to, size_t size)
{
	if (size > MAX_BULK_BYTES - heap->bulk_bytes)
		return false;
	heap->bulk_bytes += size;
	return unwinder_read(heap->remote, address, to, size);
}

/* The samples of a batch share most of their frames, whose objects lie on more pages than the remote keeps. */
uint64_t heap_word(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	const uint64_t address = object - 1 + offset;
	__typeof__(*heap->words) *const cached = &heap->words[hash_word(0, address) % HEAP_CACHED_WORDS];

	if (!v8_is_object(object))
		return 0;
	if (cached->address != address || cached->batch != heap->batch) {
		cached->address = address;
		cached->batch = heap->batch;
		if (!unwinder_read(heap->remote, address, &cached->value, sizeof(cached->value)))
			cached->value = 0;
	}
	return cached->value;
}

uint32_t heap_u32(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	const uint64_t within = offset % V8_WORD;

	return (uint32_t)(heap_word(heap, object, offset - within) >> within * 8);
}

/* The maps of all types that matter here are read-only, so their types are kept for good. */
uint16_t heap_type_of_map(struct v8_heap *heap, uint64_t map)
{
	__typeof__(*heap->maps) *const cached = &heap->maps[hash_word(0, map) % HEAP_CACHED_MAPS];

	if (!v8_is_object(map))
		return HEAP_NO_TYPE;
	if (cached->map != map) {
		if ((uint16_t)heap_u32(heap, heap_word(heap, map, 0), V8_MAP_TYPE) != heap->layout.at.map_type)
			return HEAP_NO_TYPE;
		cached->map = map;
		cached->type = (uint16_t)heap_u32(heap, map, V8_MAP_TYPE);
	}
	return cached->type;
}

/* When the collector has copied an object, the old copy has the address of the new one in place of its map. */
uint16_t heap_type(struct v8_heap *heap, uint64_t object)
{
	const uint64_t map = heap_word(heap, object, 0);

	return heap_type_of_map(heap, map && map % V8_WORD == 0 ? heap_word(heap, map + 1, 0) : map);
}

static bool length_of(struct v8_heap *heap, uint64_t array, uint32_t *length)
{
	const uint64_t word = heap_word(heap, array, V8_ARRAY_LENGTH);

	*length = (uint32_t)v8_smi(word);
	return heap_type(heap, array) != HEAP_NO_TYPE && v8_is_smi(word);
}

uint64_t heap_element(struct v8_heap *heap, uint64_t array, uint64_t index)
{
	enum {
		WEAK_BIT = 2
	};
	uint32_t length;

	return length_of(heap, array, &length) && index < length
	               ? heap_word(heap, array, V8_ARRAY_DATA + index * V8_WORD) & ~(uint64_t)WEAK_BIT
	               : 0;
}

bool heap_bytes(struct v8_heap *heap, uint64_t array, uint64_t offset, byte_vector *bytes)
{
	uint32_t length;

	bytes->count = 0;
	if (!length_of(heap, array, &length) || length > MAX_ARRAY_BYTES)
		return false;
	vector_reserve(bytes, length);
	if (!heap_read_bulk(heap, array - 1 + offset, bytes->items, length))
		return false;
	bytes->count = length;
	return true;
}
