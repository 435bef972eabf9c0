/* Turns the attrs of a recording into events. */
#pragma once

#include "events/perf_header.h"

/* Gives each event its place as its id, and tells each attr which it counts for. Fails if there is none, or too many.
 */
MUST_CHECK bool perf_events_choose(struct perf_header *header, event_vector *events, struct error *error);
