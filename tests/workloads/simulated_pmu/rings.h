/*
 * Only the kernel can write to a ring. So ptop is given plain memory in its place, which gets a copy of the kernel's
 * records and the simulated ones.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct ring {
	struct perf_event_mmap_page *real, *given;
	size_t bytes;
	uint8_t *area; /* for a trace */
};

struct record {
	struct perf_event_header header;
	uint64_t words[64];
};

static void record_put(struct record *record, bool is_wanted, uint64_t word)
{
	if (!is_wanted)
		return;
	record->words[record->header.size / sizeof(word) - 1] = word;
	record->header.size += sizeof(word);
}

static bool ring_has_room(const struct ring *ring, size_t size)
{
	return ring->given->data_head - __atomic_load_n(&ring->given->data_tail, __ATOMIC_ACQUIRE) + size <=
	       ring->given->data_size;
}

static uint8_t *ring_byte(struct perf_event_mmap_page *page, uint64_t at)
{
	return (uint8_t *)page + page->data_offset + at % page->data_size;
}

static void ring_write(struct ring *ring, const struct record *record)
{
	if (!ring_has_room(ring, record->header.size))
		return;
	for (size_t i = 0; i < record->header.size; i += sizeof(uint64_t))
		memcpy(ring_byte(ring->given, ring->given->data_head + i), (const uint8_t *)record + i,
		       sizeof(uint64_t));
	__atomic_store_n(&ring->given->data_head, ring->given->data_head + record->header.size, __ATOMIC_RELEASE);
}

static void ring_copy(struct ring *ring)
{
	const uint64_t tail = ring->real->data_tail,
		       size = __atomic_load_n(&ring->real->data_head, __ATOMIC_ACQUIRE) - tail;

	if (!size || !ring_has_room(ring, size))
		return;
	for (uint64_t i = 0; i < size; i += sizeof(uint64_t))
		memcpy(ring_byte(ring->given, ring->given->data_head + i), ring_byte(ring->real, tail + i),
		       sizeof(uint64_t));
	__atomic_store_n(&ring->given->data_head, ring->given->data_head + size, __ATOMIC_RELEASE);
	__atomic_store_n(&ring->real->data_tail, tail + size, __ATOMIC_RELEASE);
}
