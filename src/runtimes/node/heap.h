/*
 * Reads V8's objects from a running process. An object is named by its tagged pointer. A read that fails gives 0, which
 * is neither an object nor the type of one that the unwinder looks for.
 */
#pragma once

#include "src/runtimes/core/unwinder.h"
#include "src/runtimes/node/layout.h"

enum {
	HEAP_CACHED_WORDS = 4096,
	HEAP_CACHED_MAPS = 256,
	HEAP_NO_TYPE = UINT16_MAX
};

struct v8_heap {
	struct v8_layout layout;
	struct remote *remote;
	uint64_t batch;      /* counts from 1; what was read in an earlier one must be checked again */
	size_t bulk_bytes;   /* read in this batch by heap_read_bulk */
	size_t cached_bytes; /* held by all caches of what was decoded */
	struct {
		uint64_t address, batch, value;
	} words[HEAP_CACHED_WORDS];
	struct {
		uint64_t map;
		uint16_t type;
	} maps[HEAP_CACHED_MAPS];
};

static inline bool v8_is_object(uint64_t word)
{
	return word % V8_WORD == 1;
}

static inline bool v8_is_smi(uint64_t word)
{
	return !(uint32_t)word;
}

static inline int32_t v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

void heap_begin_batch(struct v8_heap *heap);

/* Whether nothing can be read any more, so that what is cached must be taken as it is. */
static inline bool heap_has_gone(const struct v8_heap *heap)
{
	return unwinder_process_has_gone(heap->remote);
}

/* The caches may take more as long as this holds. They are emptied between batches, well before that. */
bool heap_may_cache(const struct v8_heap *heap);
bool heap_should_flush(const struct v8_heap *heap);

/* Reads what may be large. It fails once a batch has read too much. */
MUST_CHECK bool heap_read_bulk(struct v8_heap *heap, uint64_t address, void *to, size_t size);

uint64_t heap_word(struct v8_heap *heap, uint64_t object, uint64_t offset);
uint32_t heap_u32(struct v8_heap *heap, uint64_t object, uint64_t offset);

/* These return an instance type, or HEAP_NO_TYPE. */
uint16_t heap_type_of_map(struct v8_heap *heap, uint64_t map);
uint16_t heap_type(struct v8_heap *heap, uint64_t object);

/* Returns an element of an array of pointers, as a strong pointer if it is a weak one. */
uint64_t heap_element(struct v8_heap *heap, uint64_t array, uint64_t index);

/* Replaces `bytes` with the contents of an array that has its length first and its bytes at this offset. */
MUST_CHECK bool heap_bytes(struct v8_heap *heap, uint64_t array, uint64_t offset, byte_vector *bytes);
