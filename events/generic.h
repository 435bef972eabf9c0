/* The events that the kernel itself has names for, whatever the CPU: hardware, cache and software ones. */
#pragma once

#include "src/base/util.h"

/* Two events are no counts of the kernel's, but the times between its switch records. */
enum wait_event {
	WAIT_EVENT_NONE,
	WAIT_EVENT_BLOCKED,
	WAIT_EVENT_QUEUED
};

struct generic_event {
	const char *name, *alias;
	const char *title; /* for a narrow column; NULL if the name has to do */
	uint32_t type;
	uint64_t config;
	uint64_t usual_period; /* for occurrences that come in bursts, which frequency mode weighs badly; else 0 */
	enum wait_event wait;
	const char *description;
};

/* A NULL name ends them. */
extern const struct generic_event generic_events[];

/* By its name or alias in any letter case; NULL if there is none. `spelling` may be NULL, and gets the one that
 * matched. */
const struct generic_event *generic_find(const char *name, const char **spelling);

/* By what the kernel is asked for; NULL if there is none. */
const struct generic_event *generic_decode(uint32_t type, uint64_t config);
