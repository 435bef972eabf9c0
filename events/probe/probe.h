/* Asks the kernel, by trying, how it would open an event for this user, and which events fit on the PMU together. */
#pragma once

#include "events/event.h"
#include "events/probe/features.h"
#include "src/base/notice.h"

/*
 * Settles an event that has its rate: the rate that is allowed, the types of core that have it, its precision, and
 * whether it only counts. It is never replaced: it opens, or this fails and says why.
 */
MUST_CHECK bool probe_event(struct event *event, const struct features *features, struct error *error);

/* The highest frequency that ptop asks for now. The kernel lowers its limit by itself when interrupts take long. */
uint64_t probe_max_frequency(void);

/* Whether one that has been probed still opens, now that it asks for more. If not, errno says why. */
bool probe_again(const struct event *event, const struct features *features);

/* Whether the events of this set, which have been probed, can all have a counter at the same time. */
bool probe_group(const event_vector *events, uint64_t members, const struct features *features);

/* Tells where the events came out otherwise than a user would assume. */
void probe_add_notices(const event_vector *events, notice_vector *notices);
