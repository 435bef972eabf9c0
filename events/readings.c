#include "events/readings.h"

#include "src/base/clock.h"

/* Turns come every few milliseconds. An event that waits longer than this is shut out, and its time is not made up. */
#define LONGEST_WAIT_NS (250 * MILLISECOND)

void readings_deinit(struct readings *readings)
{
	vector_deinit(&readings->cpus);
}

void reading_add(struct reading *sum, const struct reading *more)
{
	sum->count += more->count;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
	sum->lost += more->lost;
}

void readings_add(struct readings *readings, uint32_t cpu, uint32_t event, const struct reading *reading)
{
	reading_add(&readings->events[event], reading);
	if (!reading->enabled_ns && !reading->running_ns)
		return;
	while (readings->cpus.count <= cpu)
		vector_push(&readings->cpus, (struct cpu_turns){ 0 });
	readings->cpus.items[cpu].events[event].enabled_ns += reading->enabled_ns;
	readings->cpus.items[cpu].events[event].running_ns += reading->running_ns;
}

void readings_restart(struct readings *readings)
{
	memset(readings->events, 0, sizeof(readings->events));
	vector_for_each(cpu, &readings->cpus)
		for (size_t event = 0; event < MAX_EVENTS; event++)
			if (cpu->events[event].running_ns || cpu->events[event].enabled_ns > LONGEST_WAIT_NS)
				cpu->events[event].enabled_ns = cpu->events[event].running_ns = 0;
}

double reading_factor(const struct reading *reading)
{
	return reading->running_ns ? 1 / reading_coverage(reading) : 1;
}

double readings_factor(const struct readings *readings, uint32_t cpu, uint32_t event)
{
	const struct cpu_turns *const turns = cpu < readings->cpus.count ? &readings->cpus.items[cpu] : NULL;

	if (!turns || !turns->events[event].running_ns)
		return reading_factor(&readings->events[event]);
	return reading_factor(&(struct reading){ .enabled_ns = turns->events[event].enabled_ns,
	                                         .running_ns = turns->events[event].running_ns });
}

double reading_coverage(const struct reading *reading)
{
	return reading->running_ns < reading->enabled_ns ? (double)reading->running_ns / (double)reading->enabled_ns
	                                                 : 1;
}
