/* Builds synthetic kernel records, laid out as perf_event_open(2) describes, and rings over plain memory. */
#pragma once

#include <string.h>

#include "events/record/record.h"
#include "events/ring/ring.h"

enum {
	SAMPLE_ID = 7
};

static const struct record_layout test_layout = {
	.id = SAMPLE_ID,
	.sample_type =
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD,
};

union made_record {
	struct perf_event_header header;
	uint64_t words[64];
};

static inline uint64_t pair(uint32_t first, uint32_t second)
{
	uint64_t word;

	memcpy(&word, (uint32_t[]){ first, second }, sizeof(word));
	return word;
}

static inline void add_words(union made_record *record, const uint64_t *words, size_t size)
{
	memcpy((char *)record + record->header.size, words, size);
	record->header.size += size;
}

#define ADD_WORDS(record, ...) add_words(record, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static inline union made_record begin_record(uint32_t type, uint16_t misc)
{
	union made_record record = { .words = { 0 } };

	record.header = (struct perf_event_header){ type, misc, sizeof(record.header) };
	return record;
}

static inline union made_record end_record(union made_record record, const char *name, uint32_t pid, uint64_t time_ns)
{
	if (name) {
		memcpy((char *)&record + record.header.size, name, strlen(name) + 1);
		record.header.size += (strlen(name) + 8) & ~7U;
	}
	ADD_WORDS(&record, pair(pid, pid), time_ns, SAMPLE_ID);
	return record;
}

static inline union made_record make_sample(uint32_t pid, uint64_t ip, uint64_t time_ns, uint64_t period)
{
	union made_record record = begin_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

	ADD_WORDS(&record, SAMPLE_ID, ip, pair(pid, pid), time_ns, period);
	return record;
}

static inline union made_record make_map(uint32_t pid, const char *path, uint64_t time_ns)
{
	union made_record record = begin_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);

	ADD_WORDS(&record, pair(pid, pid), 0x1000, 0x2000, 0x3000, pair(8, 1), 99, 5, 0);
	return end_record(record, path, pid, time_ns);
}

static inline union made_record make_lost(uint64_t count, uint64_t time_ns)
{
	union made_record record = begin_record(PERF_RECORD_LOST, 0);

	ADD_WORDS(&record, SAMPLE_ID, count);
	return end_record(record, NULL, 1, time_ns);
}

struct memory_ring {
	_Atomic uint64_t head, tail;
	struct ring ring;
};

static inline void memory_ring_init(struct memory_ring *memory, size_t size, uint64_t position)
{
	atomic_init(&memory->head, position);
	atomic_init(&memory->tail, position);
	memory->ring = (struct ring){ &memory->head, &memory->tail, ecalloc(size, 1), size };
}
