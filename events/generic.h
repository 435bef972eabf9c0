/* The table of generic events: the hardware, cache and software events that the kernel names on every CPU. */
#pragma once

#include "src/base/util.h"

/* off-cpu and cpu-wait are not kernel counts. ptop computes them from the times between context-switch records. */
enum wait_event {
	WAIT_EVENT_NONE,
	WAIT_EVENT_BLOCKED,
	WAIT_EVENT_QUEUED
};

struct generic_event {
	const char *name, *alias;
	const char *title; /* a short column heading; NULL to use the name */
	uint32_t type;
	uint64_t config;
	/*
	 * The default period of an event that comes in bursts, which frequency mode weights badly. It is 0 for others.
	 */
	uint64_t usual_period;
	enum wait_event wait;
	const char *description;
};

/* The table ends with a NULL name. */
extern const struct generic_event generic_events[];

/*
 * Finds an event by name or alias in any letter case, or returns NULL. Unless `spelling` is NULL, it is set to the name
 * or alias that matched.
 */
const struct generic_event *generic_find(const char *name, const char **spelling);

/* Finds an event by its perf_event_attr type and config, or returns NULL. */
const struct generic_event *generic_decode(uint32_t type, uint64_t config);
