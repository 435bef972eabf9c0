#include "events/ring/ring.h"

#include <string.h>

struct ring ring_of_mapping(void *mapping, size_t pages)
{
	const size_t page_size = (size_t)getpagesize();
	struct perf_event_mmap_page *const control = mapping;

	return (struct ring){ .head = (void *)&control->data_head,
		              .tail = (void *)&control->data_tail,
		              .data = (uint8_t *)mapping + page_size,
		              .size = pages * page_size };
}

size_t ring_used(const struct ring *ring)
{
	/* Load the tail first: it can never be ahead of a head that is loaded later. */
	const uint64_t tail = atomic_load_explicit(ring->tail, memory_order_acquire);

	return (size_t)(atomic_load_explicit(ring->head, memory_order_acquire) - tail);
}

bool ring_push_parts(const struct ring *ring, const struct ring_part *parts, size_t count)
{
	uint64_t head = atomic_load_explicit(ring->head, memory_order_relaxed); /* only the producer stores it */
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += parts[i].size;
	if (size > ring->size - ring_used(ring))
		return false;
	for (const struct ring_part *part = parts; part < parts + count; head += part++->size) {
		const size_t start = (size_t)(head & (ring->size - 1));
		const size_t before_end = MIN(part->size, ring->size - start);

		memcpy(ring->data + start, part->bytes, before_end);
		memcpy(ring->data, (const uint8_t *)part->bytes + before_end, part->size - before_end);
	}
	atomic_store_explicit(ring->head, head, memory_order_release);
	return true;
}

bool ring_push(const struct ring *ring, const struct perf_event_header *record)
{
	return ring_push_parts(ring, &(struct ring_part){ record, record->size }, 1);
}

struct ring_view ring_begin(const struct ring *ring)
{
	return (struct ring_view){
		.ring = ring,
		.next = atomic_load_explicit(ring->tail, memory_order_relaxed), /* only the consumer stores it */
		.end = atomic_load_explicit(ring->head, memory_order_acquire),
	};
}

const struct perf_event_header *ring_peek(struct ring_view *view, struct ring_scratch *scratch, bool *damaged)
{
	if (view->next == view->end)
		return NULL;

	/* Record sizes are multiples of eight, so a header never wraps. */
	const size_t start = (size_t)(view->next & (view->ring->size - 1));
	const size_t before_end = view->ring->size - start;
	const struct perf_event_header *const record = (const void *)(view->ring->data + start);
	const size_t size = record->size;

	/* Another CPU wrote the data, and hardware prefetching stops at page boundaries. */
	__builtin_prefetch(view->ring->data + ((start + KIB) & (view->ring->size - 1)));
	if (!size || size % sizeof(uint64_t) || size > view->end - view->next) {
		view->next = view->end;
		*damaged = true;
		return NULL;
	}
	if (size <= before_end)
		return record;
	memcpy(mempcpy(scratch->bytes, record, before_end), view->ring->data, size - before_end);
	return (const void *)scratch->bytes;
}

void ring_commit(const struct ring_view *view)
{
	atomic_store_explicit(view->ring->tail, view->next, memory_order_release);
}
