#include "events/open/multiplex.h"

#include "src/base/clock.h"

/*
 * Turns last a few milliseconds, and counters are read a moment after their slice ends. In a shorter stretch than
 * this the two would not match, so the turns before it make up the rest. That alone would scale too little, as
 * samples come when there is more running time than usual; so what one stretch leaves owed, the next ones make up.
 */
#define SHORTEST_STRETCH_NS (250.0 * MILLISECOND)

void readings_deinit(struct readings *readings)
{
	vector_deinit(&readings->cpus);
}

void reading_add(struct reading *sum, const struct reading *more)
{
	sum->count += more->count;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
}

void readings_add(struct readings *readings, uint32_t cpu, uint32_t event, const struct reading *reading)
{
	reading_add(&readings->events[event], reading);
	if (!reading->enabled_ns && !reading->running_ns)
		return;
	while (readings->cpus.count <= cpu)
		vector_push(&readings->cpus, (struct cpu_turns){ 0 });
	readings->cpus.items[cpu].now[event].enabled_ns += (double)reading->enabled_ns;
	readings->cpus.items[cpu].now[event].running_ns += (double)reading->running_ns;
}

static struct turns recent_turns(const struct cpu_turns *cpu, size_t event)
{
	const struct turns now = cpu->now[event], before = cpu->before[event];
	const double share =
		before.enabled_ns > 0 ? CLAMP((SHORTEST_STRETCH_NS - now.enabled_ns) / before.enabled_ns, 0, 1) : 0;

	return (struct turns){ now.enabled_ns + share * before.enabled_ns, now.running_ns + share * before.running_ns };
}

/* 0 if it has had no turn lately. */
static double factor_on(const struct cpu_turns *cpu, size_t event)
{
	const struct turns turns = recent_turns(cpu, event);

	return turns.running_ns > 0 ? MAX((turns.enabled_ns + cpu->owed_ns[event]) / turns.running_ns, 1) : 0;
}

void readings_restart(struct readings *readings)
{
	memset(readings->events, 0, sizeof(readings->events));
	memset(readings->partial_periods, 0, sizeof(readings->partial_periods));
	vector_for_each(cpu, &readings->cpus) {
		for (size_t event = 0; event < MAX_EVENTS; event++) {
			const struct turns now = cpu->now[event];
			const double owed_ns =
				cpu->owed_ns[event] + now.enabled_ns - now.running_ns * factor_on(cpu, event);

			cpu->before[event] = recent_turns(cpu, event);
			cpu->owed_ns[event] = now.enabled_ns < SHORTEST_STRETCH_NS
			                              ? CLAMP(owed_ns, -SHORTEST_STRETCH_NS, SHORTEST_STRETCH_NS)
			                              : 0;
		}
		memset(cpu->now, 0, sizeof(cpu->now));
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
