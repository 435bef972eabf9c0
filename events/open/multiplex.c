#include "events/open/multiplex.h"

#include "src/base/clock.h"

/*
 * The kernel rotates multiplexed events every few milliseconds, and counters are read a moment after their slice ends.
 * In an interval shorter than this, the times would not match the samples, so the preceding times fill the interval up.
 * That alone would scale too little, because samples come when there is more running time than usual. So the enabled
 * time that one interval leaves unaccounted for is carried over to the next.
 */
#define MIN_INTERVAL_NS (250.0 * MILLISECOND)

void readings_deinit(struct readings *readings)
{
	vector_deinit(&readings->cpus);
}

void readings_add(struct readings *readings, uint32_t cpu, uint32_t event, const struct reading *reading)
{
	reading_add(&readings->events[event], reading);
	if (!reading->enabled_ns && !reading->running_ns)
		return;
	while (readings->cpus.count <= cpu)
		vector_push(&readings->cpus, (struct cpu_multiplexing){ 0 });
	readings->cpus.items[cpu].current[event].enabled_ns += (double)reading->enabled_ns;
	readings->cpus.items[cpu].current[event].running_ns += (double)reading->running_ns;
}

static struct multiplex_times recent_times(const struct cpu_multiplexing *cpu, size_t event)
{
	const struct multiplex_times current = cpu->current[event], previous = cpu->previous[event];
	const double share =
		previous.enabled_ns > 0 ? CLAMP((MIN_INTERVAL_NS - current.enabled_ns) / previous.enabled_ns, 0, 1) : 0;

	return (struct multiplex_times){ current.enabled_ns + share * previous.enabled_ns,
		                         current.running_ns + share * previous.running_ns };
}

/* Returns the event's scaling factor on this CPU, or 0 if the event has not run there recently. */
static double factor_on(const struct cpu_multiplexing *cpu, size_t event)
{
	const struct multiplex_times times = recent_times(cpu, event);

	return times.running_ns > 0 ? MAX((times.enabled_ns + cpu->carry_ns[event]) / times.running_ns, 1) : 0;
}

void readings_restart(struct readings *readings)
{
	memset(readings->events, 0, sizeof(readings->events));
	memset(readings->partial_periods, 0, sizeof(readings->partial_periods));
	vector_for_each(cpu, &readings->cpus) {
		for (size_t event = 0; event < MAX_EVENTS; event++) {
			const struct multiplex_times current = cpu->current[event];
			const double carry_ns =
				cpu->carry_ns[event] + current.enabled_ns - current.running_ns * factor_on(cpu, event);

			cpu->previous[event] = recent_times(cpu, event);
			cpu->carry_ns[event] = current.enabled_ns < MIN_INTERVAL_NS
			                               ? CLAMP(carry_ns, -MIN_INTERVAL_NS, MIN_INTERVAL_NS)
			                               : 0;
		}
		memset(cpu->current, 0, sizeof(cpu->current));
	}
}

double reading_factor(const struct reading *reading)
{
	return reading->running_ns ? 1 / reading_coverage(reading) : 1;
}

double readings_factor(const struct readings *readings, uint32_t cpu, uint32_t event)
{
	const double factor = cpu < readings->cpus.count ? factor_on(&readings->cpus.items[cpu], event) : 0;

	return factor > 0 && readings->events[event].enabled_ns ? factor : reading_factor(&readings->events[event]);
}

double reading_coverage(const struct reading *reading)
{
	return reading->running_ns < reading->enabled_ns ? (double)reading->running_ns / (double)reading->enabled_ns
	                                                 : 1;
}
