/* Runs a reader for each ring, and merges their output into one sample batch. Only the collector calls this module. */
#pragma once

#include "events/open/counters.h"
#include "events/reader/pid_set.h"
#include "events/reader/rule_cache.h"
#include "events/reader/sample_batch.h"

struct reader_pool;

/* `rings` and `rules` must outlive the pool. */
struct reader_pool *reader_pool_create(const struct cpu_rings *rings, struct grid grid, const struct rule_cache *rules,
                                       struct error *error);
void reader_pool_destroy(struct reader_pool *pool);

/* Starts a reader on each ring that has none. */
MUST_CHECK bool reader_pool_extend(struct reader_pool *pool, struct error *error);

/* Calls reader_relieve for the reader of the ring with this index. */
int reader_pool_relieve(struct reader_pool *pool, size_t index, bool is_relieved);

/* Calls reader_set_top_pids for all readers. */
void reader_pool_set_top_pids(struct reader_pool *pool, const struct pid_set *pids);

/* Returns a descriptor that polls readable when reader_pool_gather has something to take. */
int reader_pool_fd(const struct reader_pool *pool);

/* Takes what the readers have already handed over, without waiting. */
void reader_pool_gather(struct reader_pool *pool, struct counters *counters, struct sample_batch *batch);

/*
 * Asks all readers for everything up to `until_ns`, and waits briefly. If a reader is starved of CPU time,
 * batch->complete_ns stays behind. After a timeout it advances anyway, and a gap marks that sideband records may be
 * missing.
 */
void reader_pool_flush(struct reader_pool *pool, struct counters *counters, uint64_t until_ns,
                       struct sample_batch *batch);
