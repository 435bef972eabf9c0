/*
 * A ring of perf records with one producer and one consumer, and no lock. The kernel's rings have this form, and so
 * has the queue in which a reader passes task and map records to the collector.
 *
 * Head and tail count bytes and never wrap. The producer stores the head with release after writing a record, and
 * the consumer loads it with acquire before reading one. The tail works the same way in the other direction, so that
 * the producer never overwrites a record that is still being read.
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

/* Room for a record that wraps around the ring's end. Its pages are touched only as far as records reach. */
struct ring_scratch {
	_Alignas(uint64_t) uint8_t bytes[64 * KIB];
};

/* The consumer's place: it sees what was in the ring at ring_begin. */
struct ring_view {
	const struct ring *ring;
	uint64_t next, end;
};

/* Any thread may ask. */
size_t ring_used(const struct ring *ring);

/* Producer. False if there is no room. */
MUST_CHECK bool ring_push(const struct ring *ring, const struct perf_event_header *record);

/* The same for a record that lies in pieces. */
struct ring_part {
	const void *bytes;
	size_t size;
};
MUST_CHECK bool ring_push_parts(const struct ring *ring, const struct ring_part *parts, size_t count);

struct ring_view ring_begin(const struct ring *ring);

/*
 * The next record, valid until ring_commit or the next use of `scratch`; NULL at the end. Damage that hides where
 * records start empties the view and sets *damaged.
 */
const struct perf_event_header *ring_peek(struct ring_view *view, struct ring_scratch *scratch, bool *damaged);

static inline void ring_advance(struct ring_view *view, const struct perf_event_header *record)
{
	view->next += record->size;
}

/* Gives the room of all records that were advanced over back to the producer. */
void ring_commit(const struct ring_view *view);
