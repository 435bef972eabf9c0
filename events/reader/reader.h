/*
 * A reader drains one CPU's ring: it counts samples in its shard of the histogram and queues what cannot be counted.
 * Its thread takes no lock, allocates nothing and names nothing. The collector makes all calls but reader_step.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "events/ring/id_table.h"
#include "events/ring/ring.h"
#include "src/base/error.h"

struct reader_config {
	int32_t cpu;
	struct ring ring;
	int ring_fd; /* polls readable when the ring is filling; -1 for none */
	const struct id_table *id_table;
	struct grid grid;
	int collector_fd; /* a wakeup, signalled when there is something to take */
};

struct reader;

struct reader *reader_create(const struct reader_config *config, struct error *error);

/* Stops its thread, if it has one. */
void reader_destroy(struct reader *reader);

MUST_CHECK bool reader_start(struct reader *reader, struct error *error);

/*
 * One turn of the thread's loop: drains the ring up to the time of a flush that was asked for, else up to `now`.
 * Returns false if it has to wait for the collector and wants another turn soon.
 */
bool reader_step(struct reader *reader, uint64_t now);

/* Asks for everything up to `until_ns`, which must not lie in the future. */
void reader_ask_flush(struct reader *reader, uint64_t until_ns);

/* Moves the entries and changes that were handed over into `harvest`, and adds the rest to `report`. */
void reader_take(struct reader *reader, struct sample_batch *batch, struct reader_report *report);

/* Everything earlier has been taken. */
uint64_t reader_taken_ns(const struct reader *reader);
