/* What the counters saw over a stretch of time, and what that means for the samples of an event that took turns. */
#pragma once

#include "events/event.h"

struct reading {
	uint64_t count;
	uint64_t enabled_ns, running_ns; /* running is less if it shared a counter; both 0 if it never has to */
};

struct turns {
	double enabled_ns, running_ns;
};

struct cpu_turns {
	struct turns now[MAX_EVENTS], before[MAX_EVENTS];
	double owed_ns[MAX_EVENTS]; /* time that no turn has stood for yet; less than 0 if turns have stood for more */
};

/* Events are by id. A zeroed one is empty. */
struct readings {
	struct reading events[MAX_EVENTS];
	uint64_t partial_periods[MAX_EVENTS]; /* the most that the counters may have counted towards later samples */
	VECTOR(struct cpu_turns) cpus; /* apart, as the cores of a hybrid CPU differ in their number of counters */
};

void readings_deinit(struct readings *readings);

void readings_add(struct readings *readings, uint32_t cpu, uint32_t event, const struct reading *reading);

/* Begins the next stretch. */
void readings_restart(struct readings *readings);

/* What a sample is multiplied by: an event that had a counter for half the time stands for twice what it saw. */
double readings_factor(const struct readings *readings, uint32_t cpu, uint32_t event);
double reading_factor(const struct reading *reading);

void reading_add(struct reading *sum, const struct reading *more);

/* The share of its time for which it had a counter. */
double reading_coverage(const struct reading *reading);
