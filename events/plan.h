/* Turns the events that were asked for, or none, into those that this machine and this user can sample. */
#pragma once

#include "events/event.h"
#include "events/features.h"
#include "src/base/notice.h"

struct plan_request {
	const event_vector *events; /* empty for the defaults */
	struct rate rate;           /* for events without their own */
	bool companions;
};

/* Each event comes back with its rate set. One that was asked for is never replaced: it opens, or this fails. */
MUST_CHECK bool plan_events(const struct plan_request *request, const struct features *features, event_vector *events,
                            notice_vector *notices, struct error *error);

/* The attr that samples an event, disabled. */
struct perf_event_attr plan_sampling_attr(const struct event *event, const struct features *features);

/* The attr of the dummy event that reports tasks and mappings, disabled. */
struct perf_event_attr plan_tracking_attr(const struct features *features);

/* The attr of a dummy event that only owns a ring. */
struct perf_event_attr plan_ring_attr(const struct features *features);

/* One line for -v, to free. */
char *plan_describe_attr(const char *name, const struct perf_event_attr *attr);
