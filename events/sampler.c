#include "events/sampler.h"

#include "events/reader.h"
#include "src/base/clock.h"
#include "src/base/thread.h"

#define FLUSH_WAIT_NS (20 * MILLISECOND)
#define LOST_RECORD_WAIT_NS (10 * MILLISECOND)
#define STARVED_NS (2 * SECOND)

struct sampler {
	const struct cpu_rings *rings;
	struct grid grid;
	VECTOR(struct reader *) readers;
	int wakeup_fd;
	uint64_t behind_since_ns;
	bool awaits_lost_record;
};

bool sampler_extend(struct sampler *sampler, struct error *error)
{
	while (sampler->readers.count < sampler->rings->rings.count) {
		const struct cpu_ring *const ring = sampler->rings->rings.items[sampler->readers.count];
		const struct reader_config config = { ring->cpu,      ring->ring,    ring->fd,
			                              &ring->sources, sampler->grid, sampler->wakeup_fd };
		struct reader *const reader = reader_create(&config, error);

		if (!reader || !reader_start(reader, error)) {
			reader_destroy(reader);
			return false;
		}
		vector_push(&sampler->readers, reader);
	}
	return true;
}

struct sampler *sampler_create(const struct cpu_rings *rings, struct grid grid, struct error *error)
{
	struct sampler *const sampler = ecalloc(1, sizeof(*sampler));

	sampler->rings = rings;
	sampler->grid = grid;
	if (wakeup_open(&sampler->wakeup_fd, error) && sampler_extend(sampler, error))
		return sampler;
	sampler_destroy(sampler);
	return NULL;
}

void sampler_destroy(struct sampler *sampler)
{
	if (!sampler)
		return;
	vector_for_each(reader, &sampler->readers)
		reader_destroy(*reader);
	vector_deinit(&sampler->readers);
	close_fd(&sampler->wakeup_fd);
	free(sampler);
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->wakeup_fd;
}

/* Where the counters say how many samples they lost, that is more exact than LOST records, and known at once. */
static void take_overflow(struct sampler *sampler, struct counters *counters, int32_t cpu, struct reader_report *report,
                          struct harvest *harvest)
{
	struct lost_records lost = { report->lost_records, report->overflow.to_ns };
	struct span span = report->lost_span;

	span_include(&span, report->overflow);
	if (!span.to_ns)
		return;
	if (sampler->rings->features->has[FEATURE_LOST_COUNT])
		lost = counters_take_lost(counters, cpu, span.to_ns - span.from_ns);
	else
		sampler->awaits_lost_record = report->overflow.to_ns > report->lost_span.to_ns;
	harvest_add_losses(harvest, span, &(struct losses){ .lost = lost.samples });
	if (lost.has_changes)
		span_include(&report->gap, span);
	if (lost.has_changes || lost.samples)
		span_include(&report->switch_gap, report->overflow);
}

void sampler_gather(struct sampler *sampler, struct counters *counters, struct harvest *harvest)
{
	struct span gap = { 0 }, switch_gap = { 0 };
	uint64_t complete_ns = NEVER;

	wakeup_clear(sampler->wakeup_fd);
	for (size_t i = 0; i < sampler->readers.count; i++) {
		struct reader_report report = { 0 };

		reader_take(sampler->readers.items[i], harvest, &report);
		complete_ns = MIN(complete_ns, reader_taken_ns(sampler->readers.items[i]));
		harvest_add_losses(harvest, report.losses_span, &report.losses);
		take_overflow(sampler, counters, sampler->rings->rings.items[i]->cpu, &report, harvest);
		span_include(&gap, report.gap);
		span_include(&switch_gap, report.switch_gap);
	}
	harvest->complete_ns = MAX(harvest->complete_ns, complete_ns);
	harvest_add_gap(harvest, gap);
	harvest_add_switch_gap(harvest, switch_gap, true);
}

static void flush(struct sampler *sampler, struct counters *counters, uint64_t until_ns, struct harvest *harvest)
{
	const uint64_t deadline_ns = now_ns() + FLUSH_WAIT_NS, before_ns = harvest->complete_ns;
	struct pollfd answer = { .fd = sampler->wakeup_fd, .events = POLLIN };

	vector_for_each(reader, &sampler->readers)
		reader_ask_flush(*reader, until_ns);
	for (sampler_gather(sampler, counters, harvest); harvest->complete_ns < until_ns && now_ns() < deadline_ns;) {
		poll_until(&answer, 1, deadline_ns);
		sampler_gather(sampler, counters, harvest);
	}

	if (harvest->complete_ns > before_ns) {
		sampler->behind_since_ns = 0;
	} else if (!sampler->behind_since_ns) {
		sampler->behind_since_ns = until_ns;
	} else if (until_ns - sampler->behind_since_ns > STARVED_NS) {
		harvest_add_gap(harvest, (struct span){ before_ns, until_ns });
		harvest_add_switch_gap(harvest, (struct span){ before_ns, until_ns }, true);
		harvest->complete_ns = until_ns;
	}
}

/* A busy CPU soon writes the LOST record of an overflow, which should be counted before its slices close. */
void sampler_flush(struct sampler *sampler, struct counters *counters, uint64_t until_ns, struct harvest *harvest)
{
	flush(sampler, counters, until_ns, harvest);
	if (!sampler->awaits_lost_record)
		return;
	poll_until(NULL, 0, now_ns() + LOST_RECORD_WAIT_NS);
	flush(sampler, counters, now_ns(), harvest);
	sampler->awaits_lost_record = false;
}
