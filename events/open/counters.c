/* Runs the open counters: starts, stops and reads them. */
#include "events/open/counters.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "events/open/attachments.h"
#include "src/base/clock.h"

void counters_enable(struct counters *counters, bool enable)
{
	counters->enabled = enable;
	vector_for_each(attachment, &counters->attachments) {
		/* The first start of a command's counters is its exec. */
		if (attachment->mode == ATTACH_FROM_EXEC) {
			attachment->mode = ATTACH_SAMPLE;
			if (enable)
				continue;
		}
		vector_for_each(counter, &attachment->counters) {
			if (enable && counter->is_bpf_output)
				target_bpf_set_output(counters->bpf, counter->cpu, counter->fd);
			if (counter->leads && counter->event != TRACKER)
				counter_enable(counter, enable);
		}
	}
}

/*
 * A task's counter on one CPU counts as enabled while the task runs on any. The tracker before it never waits for
 * hardware, so its running time is the time that the task spent on this CPU. It is read only where that is needed.
 */
static void read_attachment(struct attachment *attachment, struct readings *readings)
{
	struct counter *unread_tracker = NULL;
	uint64_t on_cpu_ns = 0;

	vector_for_each(counter, &attachment->counters) {
		if (counter->event == TRACKER)
			unread_tracker = attachment->tid >= 0 ? counter : NULL;
		if (counter->event == TRACKER || counter->role != COUNTER_MAIN)
			continue;
		if (counter->is_multiplexed && unread_tracker) {
			on_cpu_ns = counter_read(unread_tracker).running_ns;
			unread_tracker = NULL;
		}

		struct reading reading = counter_read(counter);
		if (!counter->is_multiplexed)
			reading.enabled_ns = reading.running_ns = 0;
		else if (attachment->tid >= 0)
			reading.enabled_ns = MIN(reading.enabled_ns, on_cpu_ns);
		readings_add(readings, counter->cpu, counter->event, &reading);
		readings->partial_periods[counter->event] += MIN(reading.count, counter->period);
	}
}

/* A counter hangs up once its thread and all that inherited it have gone. */
static bool has_ended(const struct attachment *attachment)
{
	struct pollfd first = { .fd = attachment->counters.items[0].fd };

	/* Only then poll: polling a live counter would take a wake-up away from the ring's reader. */
	return attachment->tid >= 0 && kill(attachment->tid, 0) && errno == ESRCH && poll(&first, 1, 0) > 0;
}

void counters_read(struct counters *counters, struct readings *readings)
{
	size_t kept = 0;

	vector_for_each(attachment, &counters->attachments) {
		const bool ended = has_ended(attachment);

		read_attachment(attachment, readings);
		if (ended)
			attachment_deinit(counters, attachment);
		else
			counters->attachments.items[kept++] = *attachment;
	}
	counters->attachments.count = kept;
}

void counters_zero(struct counters *counters)
{
	struct readings ignored = { 0 };

	counters_read(counters, &ignored);
	readings_deinit(&ignored);
}

void counters_take_over(struct counters *counters, struct counters *earlier, struct readings *readings)
{
	const bool enable = earlier->enabled;

	counters_zero(counters);
	counters_enable(earlier, false);
	counters_enable(counters, enable);
	counters_read(earlier, readings);
	counters->descriptors_of_earlier = 0;
}

/*
 * Some kernels count a tick of a clock as lost although its ring had room, and even where it would have been no sample
 * (idle, or at an excluded level). So a clock has lost no more than the ticks that fell within the overflow.
 */
struct lost_records counters_take_lost(struct counters *counters, int32_t cpu, uint64_t overflow_ns)
{
	struct lost_records lost = { 0 };

	vector_for_each(attachment, &counters->attachments) {
		vector_for_each(counter, &attachment->counters) {
			const uint64_t count = counter->cpu == cpu ? counter_take_lost(counter) : 0;

			if (counter->event == TRACKER)
				lost.has_sideband |= count != 0;
			else
				lost.samples +=
					counter->is_clock ? MIN(count, overflow_ns / counter->period + 1) : count;
		}
	}
	return lost;
}

/* A task's counters outlive a CPU's time offline. */
bool counters_miss_any(const struct counters *counters, const id_vector *cpus)
{
	size_t known = 0;

	vector_for_each(slot, &counters->cpu_slots)
		known += id_vector_has(cpus, slot->ring->cpu);
	if (known < cpus->count)
		return true;
	vector_for_each(attachment, &counters->attachments)
		vector_for_each(counter, &attachment->counters)
			if (attachment->tid < 0 && counter->event == TRACKER && id_vector_has(cpus, counter->cpu) &&
			    counter_is_dead(counter))
				return true;
	return false;
}

/* A counter that has run only briefly says little, so it counts as if it had run for a part of the time. */
static void find_highest_rates(struct counters *counters, uint64_t elapsed_ns, double rates[MAX_EVENTS])
{
	vector_for_each(attachment, &counters->attachments) {
		vector_for_each(counter, &attachment->counters) {
			const uint64_t count = counter->last.count - counter->tuned.count;
			const uint64_t running_ns = counter->last.running_ns - counter->tuned.running_ns;

			if (counter->event != TRACKER && count)
				rates[counter->event] =
					MAX(rates[counter->event],
				            (double)count / seconds_of(MAX(running_ns, elapsed_ns / 16 + 1)));
			counter->tuned = counter->last;
		}
	}
}

static void set_periods(struct counters *counters, uint32_t event, uint64_t period)
{
	vector_for_each(attachment, &counters->attachments)
		vector_for_each(counter, &attachment->counters)
			if (counter->event == event && counter->period != period)
				counter_set_period(counter, period);
}

bool counters_tune(struct counters *counters)
{
	enum {
		TOLERATED_FACTOR = 6
	};
	const uint64_t now = now_ns(), elapsed_ns = now - counters->tuned_ns;
	const bool are_inherited = counters->inherit && counters->attachments.count &&
	                           counters->attachments.items[counters->attachments.count - 1].tid >= 0;
	double rates[MAX_EVENTS] = { 0 };
	bool are_far_off = false;

	counters->tuned_ns = now;
	find_highest_rates(counters, elapsed_ns, rates);
	vector_for_each(event, &counters->events) {
		struct tuning *const tuning = &counters->tunings[event->id];
		uint64_t *const first = &counters->first_periods[event->id];

		if (!event_is_tuned(event) || !counters->enabled)
			continue;
		tuning_update(tuning, rates[event->id], elapsed_ns, event->rate.frequency);
		set_periods(counters, event->id, tuning->period);
		if (MAX(*first, tuning->period) > TOLERATED_FACTOR * MIN(*first, tuning->period)) {
			*first = tuning->period;
			are_far_off = true;
		}
	}
	return are_far_off && are_inherited;
}
