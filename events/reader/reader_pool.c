#include "events/reader/reader_pool.h"

#include "events/reader/reader.h"
#include "src/base/clock.h"
#include "src/base/thread.h"

#define FLUSH_WAIT_NS (20 * MILLISECOND)
#define LOST_RECORD_WAIT_NS (10 * MILLISECOND)
#define STARVED_NS (2 * SECOND)

struct reader_pool {
	const struct cpu_rings *rings;
	struct grid grid;
	const struct rule_cache *rules;
	VECTOR(struct reader *) readers;
	int wakeup_fd;
	uint64_t behind_since_ns;
	bool awaits_lost_record;
};

bool reader_pool_extend(struct reader_pool *pool, struct error *error)
{
	while (pool->readers.count < pool->rings->rings.count) {
		const struct cpu_ring *const ring = pool->rings->rings.items[pool->readers.count];
		const struct reader_config config = { ring->cpu,  ring->ring,      ring->fd,   &ring->id_table,
			                              pool->grid, pool->wakeup_fd, pool->rules };
		struct reader *const reader = reader_create(&config, error);

		if (!reader || !reader_start(reader, error)) {
			reader_destroy(reader);
			return false;
		}
		vector_push(&pool->readers, reader);
	}
	return true;
}

struct reader_pool *reader_pool_create(const struct cpu_rings *rings, struct grid grid, const struct rule_cache *rules,
                                       struct error *error)
{
	struct reader_pool *const pool = ecalloc(1, sizeof(*pool));

	pool->rings = rings;
	pool->grid = grid;
	pool->rules = rules;
	if (wakeup_open(&pool->wakeup_fd, error) && reader_pool_extend(pool, error))
		return pool;
	reader_pool_destroy(pool);
	return NULL;
}

void reader_pool_destroy(struct reader_pool *pool)
{
	if (!pool)
		return;
	vector_for_each(reader, &pool->readers)
		reader_destroy(*reader);
	vector_deinit(&pool->readers);
	close_fd(&pool->wakeup_fd);
	free(pool);
}

int reader_pool_relieve(struct reader_pool *pool, size_t index, bool is_relieved)
{
	return reader_relieve(pool->readers.items[index], is_relieved);
}

void reader_pool_set_top_pids(struct reader_pool *pool, const struct pid_set *pids)
{
	vector_for_each(reader, &pool->readers)
		reader_set_top_pids(*reader, pids);
}

int reader_pool_fd(const struct reader_pool *pool)
{
	return pool->wakeup_fd;
}

/*
 * Accounts for a full ring. With FEATURE_LOST_COUNT the counters report their lost samples, which is more exact than
 * LOST records and is known at once.
 */
static void take_overflow(struct reader_pool *pool, struct counters *counters, int32_t cpu,
                          struct reader_report *report, struct sample_batch *batch)
{
	struct lost_records lost = { report->lost_records, report->overflow.to_ns };
	struct span span = report->lost_span;

	span_include(&span, report->overflow);
	if (!span.to_ns)
		return;
	if (pool->rings->features->has[FEATURE_LOST_COUNT])
		lost = counters_take_lost(counters, cpu, span.to_ns - span.from_ns);
	else
		pool->awaits_lost_record = report->overflow.to_ns > report->lost_span.to_ns;
	sample_batch_add_losses(batch, span, &(struct losses){ .lost = lost.samples });
	if (lost.has_sideband)
		span_include(&report->gap, span);
	if (lost.has_sideband || lost.samples)
		span_include(&report->switch_gap, report->overflow);
}

void reader_pool_gather(struct reader_pool *pool, struct counters *counters, struct sample_batch *batch)
{
	struct span gap = { 0 }, switch_gap = { 0 };
	uint64_t complete_ns = NEVER;

	wakeup_clear(pool->wakeup_fd);
	for (size_t i = 0; i < pool->readers.count; i++) {
		struct reader_report report = { 0 };

		reader_take(pool->readers.items[i], batch, &report);
		complete_ns = MIN(complete_ns, reader_taken_ns(pool->readers.items[i]));
		sample_batch_add_losses(batch, report.losses_span, &report.losses);
		take_overflow(pool, counters, pool->rings->rings.items[i]->cpu, &report, batch);
		span_include(&gap, report.gap);
		span_include(&switch_gap, report.switch_gap);
	}
	batch->complete_ns = MAX(batch->complete_ns, complete_ns);
	sample_batch_add_gap(batch, gap);
	sample_batch_add_switch_gap(batch, switch_gap, true);
}

static void flush(struct reader_pool *pool, struct counters *counters, uint64_t until_ns, struct sample_batch *batch)
{
	const uint64_t deadline_ns = now_ns() + FLUSH_WAIT_NS, before_ns = batch->complete_ns;
	struct pollfd answer = { .fd = pool->wakeup_fd, .events = POLLIN };

	vector_for_each(reader, &pool->readers)
		reader_ask_flush(*reader, until_ns);
	for (reader_pool_gather(pool, counters, batch); batch->complete_ns < until_ns && now_ns() < deadline_ns;) {
		poll_until(&answer, 1, deadline_ns);
		reader_pool_gather(pool, counters, batch);
	}

	if (batch->complete_ns > before_ns) {
		pool->behind_since_ns = 0;
	} else if (!pool->behind_since_ns) {
		pool->behind_since_ns = until_ns;
	} else if (until_ns - pool->behind_since_ns > STARVED_NS) {
		sample_batch_add_gap(batch, (struct span){ before_ns, until_ns });
		sample_batch_add_switch_gap(batch, (struct span){ before_ns, until_ns }, true);
		batch->complete_ns = until_ns;
	}
}

/* A busy CPU soon writes the LOST record of an overflow. Wait for it, so that it is counted before its slices close. */
void reader_pool_flush(struct reader_pool *pool, struct counters *counters, uint64_t until_ns,
                       struct sample_batch *batch)
{
	flush(pool, counters, until_ns, batch);
	if (!pool->awaits_lost_record)
		return;
	poll_until(NULL, 0, now_ns() + LOST_RECORD_WAIT_NS);
	flush(pool, counters, now_ns(), batch);
	pool->awaits_lost_record = false;
}
