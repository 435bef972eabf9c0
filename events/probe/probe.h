/* Finds out, by opening them, how events can be opened for this user and which events fit on the PMU together. */
#pragma once

#include "events/event.h"
#include "events/probe/features.h"
#include "src/base/notice.h"

/*
 * Completes an event whose requested rate is set: finds the permitted rate, the core types that have the event, its
 * precision, and whether it can only be counted. No other event is substituted: if the event does not open, this fails
 * and says why.
 */
MUST_CHECK bool probe_event(struct event *event, const struct features *features, struct error *error);

/* Returns the highest frequency that ptop requests now. The kernel lowers its limit when interrupts take long. */
uint64_t probe_max_frequency(void);

/* Returns whether a probed event still opens after sample fields were added to it. If not, errno says why. */
bool probe_again(struct event *event, const struct features *features);

/* Returns whether the probed events in the mask `members` can all have a counter at the same time. */
bool probe_group(const event_vector *events, uint64_t members, const struct features *features);

/* Adds notices for clamped rates, for events that only some cores count, and for events that cannot be sampled. */
void probe_add_notices(const event_vector *events, notice_vector *notices);
