/* The table of generic events: the hardware, cache and software events that the kernel names on every CPU. */
#pragma once

#include "src/base/util.h"

/* The events that are not kernel counts. ptop computes them from context switches, system calls and clock samples. */
enum computed_event {
	COMPUTED_NONE,
	COMPUTED_OFF_CPU,
	COMPUTED_CPU_WAIT,
	COMPUTED_SYSCALLS,
	COMPUTED_WALL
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
	enum computed_event computed;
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
