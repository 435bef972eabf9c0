/*
 * A reader is the thread that drains one CPU's ring. It counts samples in its shard of the histogram, unwinds the
 * stacks that it has rules for, and queues the records that cannot be counted. It takes no lock, allocates nothing and
 * resolves no names. The collector calls every function here except reader_step.
 */
#pragma once

#include "events/reader/pid_set.h"
#include "events/reader/rule_cache.h"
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
	int collector_fd;               /* a wakeup that the reader signals when there is something to take */
	const struct rule_cache *rules; /* may be NULL */
};

struct reader;

struct reader *reader_create(const struct reader_config *config, struct error *error);

/* Stops the reader's thread, if it was started, and frees the reader. */
void reader_destroy(struct reader *reader);

MUST_CHECK bool reader_start(struct reader *reader, struct error *error);

/*
 * Runs one iteration of the reader's loop: drains the ring up to the time of a requested flush, or else up to `now`.
 * Returns false if the reader must wait for the collector and should be run again soon.
 */
bool reader_step(struct reader *reader, uint64_t now);

/*
 * Only one thread can be woken by a ring. While the reader is relieved, another thread polls its ring, and signals the
 * wakeup that this returns when the ring is filling.
 */
int reader_relieve(struct reader *reader, bool is_relieved);

/* Sets the processes whose samples keep the top of their stack. Those of others are only counted. */
void reader_set_top_pids(struct reader *reader, const struct pid_set *pids);

/* Asks the reader to hand over everything up to `until_ns`, which must not be in the future. */
void reader_ask_flush(struct reader *reader, uint64_t until_ns);

/* Moves the entries and sideband records that were handed over into `batch`, and adds the losses to `report`. */
void reader_take(struct reader *reader, struct sample_batch *batch, struct reader_report *report);

/* Returns the time before which reader_take has delivered every record. */
uint64_t reader_taken_ns(const struct reader *reader);
