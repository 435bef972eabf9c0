/*
 * Sums the counters' readings over an interval, and derives the factors that scale up the samples of multiplexed
 * events.
 */
#pragma once

#include "events/event.h"
#include "events/reading.h"

struct multiplex_times {
	double enabled_ns, running_ns;
};

struct cpu_multiplexing {
	struct multiplex_times current[MAX_EVENTS], previous[MAX_EVENTS];
	/* Enabled time that scaling has not yet accounted for. It is negative if scaling has accounted for too much. */
	double carry_ns[MAX_EVENTS];
};

/* The readings of the current interval. Arrays are indexed by event id. A zeroed struct is empty. */
struct readings {
	struct reading events[MAX_EVENTS];
	/* An upper bound on what the counters have counted towards samples that are not yet taken. */
	uint64_t partial_periods[MAX_EVENTS];
	/* Times are kept for each CPU, because the cores of a hybrid CPU differ in their number of counters. */
	VECTOR(struct cpu_multiplexing) cpus;
};

void readings_deinit(struct readings *readings);

void readings_add(struct readings *readings, uint32_t cpu, uint32_t event, const struct reading *reading);

/* Begins the next interval. */
void readings_restart(struct readings *readings);

/* These return the factor that scales a sample: 2 for an event that had a hardware counter half of the time. */
double readings_factor(const struct readings *readings, uint32_t cpu, uint32_t event);
double reading_factor(const struct reading *reading);

/* Returns the fraction of its enabled time for which the event had a hardware counter. */
double reading_coverage(const struct reading *reading);
