/* Turns the attrs of a recording into events. */
#pragma once

#include "events/perf_data/header.h"

/* Gives each event its place as its id, and tells each attr which it counts for. Fails if there is none, or too many.
 */
MUST_CHECK bool perf_attrs_to_events(struct perf_header *header, event_vector *events, struct error *error);
