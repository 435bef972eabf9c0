/* Events: their names, and what to ask the kernel for. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

enum {
	MAX_EVENTS = 32,
	EVENT_NAME_SIZE = 96,
	DEFAULT_FREQUENCY = 997
};

#define FREQUENCY_MAX UINT64_MAX /* whatever the kernel allows */

/* At most one is set. */
struct rate {
	uint64_t frequency; /* samples a second */
	uint64_t period;    /* occurrences a sample */
};

struct event {
	char name[EVENT_NAME_SIZE]; /* with its modifiers, without its rate */
	const char *title;          /* for a narrow column; NULL if the name has to do */
	uint32_t type;
	uint64_t config, config1, config2;
	bool exclude_user, exclude_kernel, exclude_hypervisor, exclude_guest;
	struct rate rate;
	uint64_t usual_period; /* for occurrences that come in bursts, which frequency mode weighs badly; else 0 */
};

typedef VECTOR(struct event) event_vector;

/* Parses one name, such as "cycles:u" or "page-faults@101". */
MUST_CHECK bool event_parse(const char *text, struct event *event, struct error *error);

/* Appends the events of a comma-separated list. */
MUST_CHECK bool events_parse(const char *text, event_vector *events, struct error *error);

/* The index of the event that `name` means, or -1. Aliases and any letter case will do. */
int32_t events_find(const event_vector *events, const char *name);

/* Whether it counts nanoseconds on a CPU. */
bool event_is_clock(const struct event *event);

bool event_is_software(const struct event *event);

/* Whether it happens only in the kernel, so that sampling user code alone never sees it. */
bool event_needs_kernel(const struct event *event);
