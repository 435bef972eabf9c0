#include "events/sampler.h"

#include "events/reader.h"
#include "src/base/clock.h"
#include "src/base/thread.h"

#define FLUSH_WAIT_NS (20 * MILLISECOND)
#define STARVED_NS (2 * SECOND)

struct sampler {
	const struct cpu_rings *rings;
	struct grid grid;
	VECTOR(struct reader *) readers;
	int wakeup_fd;
	uint64_t behind_since_ns;
	struct overflows overflows;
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

void sampler_gather(struct sampler *sampler, struct counters *counters, struct harvest *harvest)
{
	struct reader_report report = { 0 };
	uint64_t complete_ns = NEVER;

	wakeup_clear(sampler->wakeup_fd);
	vector_for_each(reader, &sampler->readers) {
		reader_take(*reader, harvest, &report);
		complete_ns = MIN(complete_ns, reader_taken_ns(*reader));
	}
	harvest->complete_ns = MAX(harvest->complete_ns, complete_ns);
	losses_add(&harvest->losses, &report.losses);
	sampler->overflows.is_seen |= report.overflow.to_ns > 0;
	sampler->overflows.recorded += report.lost_records;

	/* Where the counters say how many samples they lost, that is more exact than LOST records. */
	if (!sampler->rings->features->has[FEATURE_LOST_COUNT])
		harvest->losses.lost += report.lost_records;
	if (report.overflow.to_ns && counters_lost_changes(counters))
		span_include(&report.gap, report.overflow);
	harvest_add_gap(harvest, report.gap);
	span_include(&report.switch_gap, report.overflow);
	harvest_add_switch_gap(harvest, report.switch_gap, true);
}

void sampler_flush(struct sampler *sampler, struct counters *counters, uint64_t until_ns, struct harvest *harvest)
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
		sampler->overflows.is_seen = true;
	}
}

void sampler_check_losses(struct sampler *sampler, const event_vector *events, struct readings *readings)
{
	uint64_t *clock_losses = NULL, lost = 0;

	vector_for_each(event, events) {
		if (!event_is_clock(event))
			continue;
		clock_losses = &readings->events[event->id].lost;
		lost += *clock_losses;
		*clock_losses = 0;
	}
	if (clock_losses)
		*clock_losses = overflows_explain(&sampler->overflows, lost);
}
