/* The readers of all rings, as one source of batches. The collector makes every call. */
#pragma once

#include "events/open/counters.h"
#include "events/reader/sample_batch.h"

struct reader_pool;

/* `rings` must outlive it. */
struct reader_pool *reader_pool_create(const struct cpu_rings *rings, struct grid grid, struct error *error);
void reader_pool_destroy(struct reader_pool *pool);

/* Starts a reader on each ring that has none. */
MUST_CHECK bool reader_pool_extend(struct reader_pool *pool, struct error *error);

/* Polls readable when reader_pool_gather has something to take. */
int reader_pool_fd(const struct reader_pool *pool);

/* Takes what readers have handed over unasked. Does not wait. */
void reader_pool_gather(struct reader_pool *pool, struct counters *counters, struct sample_batch *batch);

/*
 * Asks all readers for everything up to `until_ns` and waits briefly. If one is starved, batch->complete_ns stays
 * behind; after a time-out it moves on regardless, and a gap says that changes may be missing.
 */
void reader_pool_flush(struct reader_pool *pool, struct counters *counters, uint64_t until_ns,
                       struct sample_batch *batch);
