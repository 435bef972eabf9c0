/*
 * A lock-free ring buffer of perf records, with one producer and one consumer. The kernel's rings have this form, and
 * so do the queues in which a reader passes records to the collector.
 *
 * Head and tail count bytes and never wrap. The producer stores the head with release after writing a record, and the
 * consumer loads it with acquire before reading one. The tail works the same way in the other direction, so that the
 * producer never overwrites a record that is still being read.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>

#include "src/base/util.h"

struct ring {
	_Atomic uint64_t *head, *tail;
	uint8_t *data;
	size_t size; /* a power of two */
};

/* A buffer for a record that wraps around the ring's end. Its pages are touched only as far as records reach. */
struct ring_scratch {
	_Alignas(uint64_t) uint8_t bytes[64 * KIB];
};

/* The consumer's position in the records that the ring held at ring_begin. */
struct ring_view {
	const struct ring *ring;
	uint64_t next, end;
};

/* Returns the ring in the mapping of an event, which has this many pages after its first. */
struct ring ring_of_mapping(void *mapping, size_t pages);

/* Returns the number of unconsumed bytes. Any thread may call it. */
size_t ring_used(const struct ring *ring);

/* The producer appends a record. Returns false if there is no room. */
MUST_CHECK bool ring_push(const struct ring *ring, const struct perf_event_header *record);

/* ring_push_parts is like ring_push, but gathers the record from several parts. */
struct ring_part {
	const void *bytes;
	size_t size;
};
MUST_CHECK bool ring_push_parts(const struct ring *ring, const struct ring_part *parts, size_t count);

/* The consumer starts reading. It then calls ring_peek and ring_advance for each record, and ring_commit. */
struct ring_view ring_begin(const struct ring *ring);

/*
 * Returns the next record, or NULL at the end. The record is valid until ring_commit or the next use of `scratch`. An
 * invalid record size hides where later records start, so it empties the view and sets *damaged.
 */
const struct perf_event_header *ring_peek(struct ring_view *view, struct ring_scratch *scratch, bool *damaged);

static inline void ring_advance(struct ring_view *view, const struct perf_event_header *record)
{
	view->next += record->size;
}

/* Releases the space of all records that were advanced over to the producer. */
void ring_commit(const struct ring_view *view);
